"""Reads the formats that hold arrays, each through its usual library."""
