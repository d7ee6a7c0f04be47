"""What an evaluation found, as plain data."""

from __future__ import annotations

from dataclasses import KW_ONLY, asdict, dataclass, field
from typing import Any, Literal

from flank.evaluation.lives import ToolRun
from flank.evaluation.policies import AdviceScore, Costs
from flank.events import Advice, to_json
from flank.model import Model
from flank.training.presets import Preset, StatePreset

Decision = Literal["use it", "use it for alarms only", "don't"]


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
class Trial:
    """All the tools, replayed with every sample multiplied by `load`."""

    load: float
    error: float  # the RMSE, or the share of wear states told wrongly
    coverage: float | None
    advice: AdviceScore | None
    sound_cuts: int  # those before a tool failed or reached its limit
    false_stops: int  # those of them with an alarm
    false_stops_per_100: float = field(init=False)

    def __post_init__(self) -> None:
        rate = 100 * self.false_stops / max(1, self.sound_cuts)
        object.__setattr__(self, "false_stops_per_100", rate)


@dataclass(frozen=True)
class Standing:
    """One model in a comparison. Overruns and false stops are those of its worst load."""

    error: float
    life_used: float | None
    overruns: int | None
    false_stops_per_100: float


@dataclass(frozen=True)
class Comparison:
    """The scored model, which is the new one, against the one in use."""

    choice: str  # "new" or "in use"
    statement: str
    tools: tuple[str, ...]  # those compared on
    trained_on: tuple[str, ...]  # those of them that the model in use was trained on
    new: Standing
    in_use: Standing


@dataclass(frozen=True)
class _Findings:
    target: str
    verdict: str  # the decision and its reasons, as one text
    advice: AdviceScore | None
    tools: tuple[ToolRun, ...]
    preset: str | None  # None when a given model was scored
    seed: int | None
    simulated: bool
    left_out: tuple[str, ...]  # cuts that were not sound, so not scored
    warnings: tuple[str, ...]
    scored: Model | Preset | StatePreset = field(compare=False, repr=False)  # the very one
    _: KW_ONLY
    decision: Decision = "don't"
    reasons: tuple[str, ...] = ()
    trials: tuple[Trial, ...] = ()  # as recorded, then at other loads
    by_count: int = 0  # tools whose model advises by count, since the sensors add nothing
    costs: Costs | None = None
    saving: float | None = None  # per 1,000 cuts, on the fixed count
    comparison: Comparison | None = None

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
