"""One thin, retryable Prefect task per stage: paths in, paths out."""
