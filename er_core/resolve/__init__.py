"""Linking and deduplicating a user's own tables: everything around the engine."""
