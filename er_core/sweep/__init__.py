"""The stages of a benchmark sweep as plain functions. The flow runs each one as a task."""
