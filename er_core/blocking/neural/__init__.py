"""What the neural blockers share. It needs torch, sentence-transformers, pandas and numba, then FAISS."""
