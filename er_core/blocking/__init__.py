"""Blockers: each proposes a few candidates for every record."""
