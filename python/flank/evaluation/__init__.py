"""How well flank does on tools that it never saw."""

from flank.evaluation.baselines import BASELINES
from flank.evaluation.evaluator import evaluate
from flank.evaluation.result import AdviceScore, Evaluation, Policy, ScoredCut, ToolRun

__all__ = ["BASELINES", "AdviceScore", "Evaluation", "Policy", "ScoredCut", "ToolRun", "evaluate"]
