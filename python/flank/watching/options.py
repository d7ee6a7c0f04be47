"""What can be asked of a monitoring run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from flank.errors import FlankError
from flank.files import PathLike
from flank.model import Model
from flank.signals import MAX_WEAR_MM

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
    timeout: float | None = None
    acknowledge: bool = False
    relearn: bool = False
    missed_cuts: int | None = None
    measured: float | None = None
    operation: str | None = None
    load_limit: float | None = None
    lag: float | None = None
    add_model: Mapping[str, Model | PathLike] = field(default_factory=dict)  # by name
    tool_model: Mapping[str, str] = field(default_factory=dict)  # by tool: a name, or "none"
    channels: Sequence[str] = ()  # this and the next three stand in for a model
    sample_rate: float | None = None
    trigger: tuple[str, float] | None = None
    repeat: int | None = None

    def __post_init__(self) -> None:
        counts = {
            "--cuts-done": self.cuts_done,
            "--missed-cuts": self.missed_cuts,
            "--warning": self.warning,
        }
        for option, cuts in counts.items():
            if cuts is not None and not 0 <= cuts <= MOST_CUTS:
                raise FlankError(f"{option} must be from 0 to {MOST_CUTS:,}, not {cuts}")
        if self.timeout is not None and not self.timeout > 0:
            raise FlankError(f"--timeout must be above zero, or inf for none, not {self.timeout}")
        if (self.acknowledge or self.corrects_tool) and not self.state:
            raise FlankError("--acknowledge, --relearn and --missed-cuts act on a --state file")
        if self.measured is not None and not 0 <= self.measured <= MAX_WEAR_MM:
            raise FlankError(f"--measured must be from 0 to {MAX_WEAR_MM} mm, not {self.measured}")
        if self.measured is not None and not (self.state or self.declares_tool):
            raise FlankError("--measured is of a tool in a --state file, or of one given as --new")
        if self.corrects_tool and self.declares_tool:
            raise FlankError(
                "--relearn and --missed-cuts keep what is known of the tool, "
                "which --new and --cuts-done forget; give one or the other"
            )

    @property
    def declares_tool(self) -> bool:
        return self.new or self.cuts_done is not None

    @property
    def corrects_tool(self) -> bool:
        return self.relearn or self.missed_cuts is not None

    @property
    def describes_signals(self) -> bool:
        return bool(self.channels or self.trigger) or (self.sample_rate, self.repeat) != (
            None,
            None,
        )

    @property
    def acts_on_tool(self) -> bool:
        return self.declares_tool or self.corrects_tool or self.measured is not None

    @property
    def has_acts(self) -> bool:
        """Whether the operator has something to tell the state file, even with no samples."""
        return self.acknowledge or self.acts_on_tool
