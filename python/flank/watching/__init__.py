"""Monitoring of recordings or a live stream, with tool memory, recording and a report."""

from flank.watching.options import Options
from flank.watching.session import Outcome, watch

__all__ = ["Options", "Outcome", "watch"]
