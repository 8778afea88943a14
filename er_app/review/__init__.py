"""The review page: its server, and its assets."""
