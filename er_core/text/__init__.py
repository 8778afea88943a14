"""Compiled tokenising and string comparison."""
