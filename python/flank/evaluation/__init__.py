"""How well flank does on tools that it never saw."""

from flank.evaluation.baselines import BASELINES
from flank.evaluation.evaluator import evaluate
from flank.evaluation.lives import ToolRun
from flank.evaluation.policies import AdviceScore, Costs, Policy
from flank.evaluation.result import (
    Comparison,
    Evaluation,
    ScoredCut,
    ScoredState,
    Standing,
    StateEvaluation,
    Trial,
)
from flank.evaluation.states import STATE_BASELINES

__all__ = [
    "BASELINES",
    "STATE_BASELINES",
    "AdviceScore",
    "Comparison",
    "Costs",
    "Evaluation",
    "Policy",
    "ScoredCut",
    "ScoredState",
    "Standing",
    "StateEvaluation",
    "ToolRun",
    "Trial",
    "evaluate",
]
