"""Deployment definitions, schedules and the launcher behind `erflow serve`."""
