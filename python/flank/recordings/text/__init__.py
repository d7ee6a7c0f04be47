"""Reads CSV and its relatives, from files and pipes."""
