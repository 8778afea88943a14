"""What the neural blockers share. It needs torch, sentence-transformers, pandas and numba, then FAISS."""

import os

# Hugging Face's libraries read these when they are imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
