"""One self-contained HTML page about an evaluation or a monitoring run."""

from flank.report.evaluating import write_evaluation_report
from flank.report.monitoring import write_monitoring_report

__all__ = ["write_evaluation_report", "write_monitoring_report"]
