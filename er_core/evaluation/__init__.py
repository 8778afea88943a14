"""Metrics, tables, charts and reports."""
