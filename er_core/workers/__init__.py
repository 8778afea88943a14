"""Stages side by side, each in a process that can be stopped."""
