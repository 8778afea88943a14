"""Entity resolution on data frames: `block`, `link` and `dedupe`."""
