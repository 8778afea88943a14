"""Matchers: each scores pairs of records."""
