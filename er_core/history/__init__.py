"""The result history of the nightly runs, and comparing a run with its baseline."""
