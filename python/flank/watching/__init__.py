"""Monitoring of recordings or a live stream, with tool memory, recording and a report."""

from flank.watching.options import Options
from flank.watching.run import Outcome, watch
from flank.watching.session import Session

__all__ = ["Options", "Outcome", "Session", "watch"]
