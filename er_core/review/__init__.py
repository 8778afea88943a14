"""Reviewing a saved result: asking, learning from the answers, browsing the entities, and auditing."""
