"""Reads recordings as acquisition systems save them."""

from flank.recordings.files import Description, describe, read, read_blocks
from flank.recordings.formats import SUFFIXES
from flank.recordings.live import read_live
from flank.recordings.source import Samples

__all__ = ["SUFFIXES", "Description", "Samples", "describe", "read", "read_blocks", "read_live"]
