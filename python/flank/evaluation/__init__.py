"""How well flank does on tools that it never saw."""

from flank.evaluation.baselines import BASELINES
from flank.evaluation.evaluator import evaluate
from flank.evaluation.lives import ToolRun
from flank.evaluation.result import (
    AdviceScore,
    Evaluation,
    Policy,
    ScoredCut,
    ScoredState,
    StateEvaluation,
)
from flank.evaluation.states import STATE_BASELINES

__all__ = [
    "BASELINES",
    "STATE_BASELINES",
    "AdviceScore",
    "Evaluation",
    "Policy",
    "ScoredCut",
    "ScoredState",
    "StateEvaluation",
    "ToolRun",
    "evaluate",
]
