"""What can be asked of a monitoring run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from flank.errors import FlankError
from flank.storage import PathLike

MOST_CUTS = 10**9

ContextValue = float | str


@dataclass(frozen=True)
class Options:
    """The options of `flank monitor`, under the same names."""

    tool: str | None = None
    new: bool = False
    cuts_done: int | None = None
    context: Mapping[str, ContextValue | Sequence[float]] = field(default_factory=dict)
    limit: float | None = None
    warning: int | None = None
    sensitivity: float | None = None
    raw: bool = False
    state: PathLike | None = None
    record: PathLike | None = None
    report: PathLike | None = None

    def __post_init__(self) -> None:
        for option, cuts in ("--cuts-done", self.cuts_done), ("--warning", self.warning):
            if cuts is not None and not 0 <= cuts <= MOST_CUTS:
                raise FlankError(f"{option} must be from 0 to {MOST_CUTS:,}, not {cuts}")

    @property
    def declares_tool(self) -> bool:
        return self.new or self.cuts_done is not None
