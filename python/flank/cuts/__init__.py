"""A campaign's cuts as the runtime sees them, and all that is learned without wear readings."""

from flank.cuts.gathering import Cut, Gathered, find_cuts, gather, remembering

__all__ = ["Cut", "Gathered", "find_cuts", "gather", "remembering"]
