PYTHON ?= python3
BIN := .venv/bin
FAISS ?= $(shell nvidia-smi -L >/dev/null 2>&1 && echo faiss-gpu || echo faiss-cpu)
EXTRAS := neural,$(FAISS),fasttext,postgres,dask,dev

.PHONY: run test install

run: install
	$(BIN)/erflow sweep

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

install: .venv/installed-$(FAISS)

# The two builds of FAISS share their files, so both go before one comes.
.venv/installed-$(FAISS): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	rm -f .venv/installed-*
	$(BIN)/pip uninstall --quiet --quiet --yes faiss-cpu faiss-gpu
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$(EXTRAS)]'
	touch $@
