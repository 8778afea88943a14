"""The papers' experiments: what each one trains on and measures. The sweep's stages do the work."""
