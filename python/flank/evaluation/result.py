"""What an evaluation found, as plain data."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from flank.evaluation.lives import ToolRun
from flank.events import Advice, to_json
from flank.model import Model
from flank.training.presets import Preset, StatePreset


@dataclass(frozen=True)
class ScoredCut:
    """A sound cut whose truth is known. Where the monitor gave no estimate, the counter's."""

    tool: str
    file: str
    cut: int
    measured: float
    estimate: float
    low: float | None
    high: float | None
    by_counter: bool


@dataclass(frozen=True)
class Policy:
    """What a rule for changing tools would have come to."""

    life_used: float  # the mean share of a tool's life
    overruns: int  # tools that went on into the cut in which they reached the limit


@dataclass(frozen=True)
class AdviceScore:
    """Following the advice, against the best fixed count that has no more overruns."""

    tools: int  # those known to have reached the limit
    flank: Policy
    fixed: Policy
    fixed_count: int  # chosen once the tools' lives were known


@dataclass(frozen=True)
class _Findings:
    target: str
    verdict: str
    advice: AdviceScore | None
    tools: tuple[ToolRun, ...]
    preset: str | None  # None when a given model was scored
    seed: int | None
    simulated: bool
    left_out: tuple[str, ...]  # cuts that were not sound, so not scored
    warnings: tuple[str, ...]
    scored: Model | Preset | StatePreset = field(compare=False, repr=False)  # the very one

    def to_json(self) -> dict[str, Any]:
        """The object that `flank evaluate --json` prints."""
        document = asdict(self)
        del document["scored"]
        for tool, run in zip(document["tools"], self.tools, strict=True):
            tool["events"] = [to_json(event) for event in run.events]
        return document


@dataclass(frozen=True)
class Evaluation(_Findings):
    """Errors are pooled over the measured points of all tools. What is not known is None."""

    rmse: float
    coverage: float | None  # the share of points inside their interval; having none is a miss
    worn_coverage: float | None  # the same for the most worn third
    baselines: dict[str, float]  # the RMSE of each; see flank.evaluation.BASELINES
    limit: float | None
    cuts: tuple[ScoredCut, ...]


@dataclass(frozen=True)
class ScoredState:
    """A sound cut whose state is known. If the monitor told none, the counter's stands in."""

    tool: str
    file: str
    cut: int
    measured: str
    state: str
    probabilities: tuple[float, ...] | None
    advice: Advice
    by_counter: bool


@dataclass(frozen=True)
class StateEvaluation(_Findings):
    """The same for wear states. In `tools` a wear state is its index."""

    states: tuple[str, ...]  # least worn first
    accuracy: float
    confusion: tuple[tuple[int, ...], ...]  # a row for each measured state, a column for each told
    baselines: dict[str, float]  # the accuracy of each; see flank.evaluation.STATE_BASELINES
    worn: int  # points in the last state
    worn_continued: int  # those of them that were told to continue
    unworn_continued: int  # other points that were
    cuts: tuple[ScoredState, ...]
