PYTHON ?= python3
BIN := .venv/bin
UV := VIRTUAL_ENV=.venv $(BIN)/uv pip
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
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadgroup --no-loadscope-reorder

install: .venv/installed-$(FAISS)

# uv installs far faster than pip, but reads none of pip's settings, which may choose a build of torch.
# The two builds of FAISS share their files, so both go before one comes.
.venv/installed-$(FAISS): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	rm -f .venv/installed-*
	$(BIN)/pip install --quiet --constraint constraints.txt --no-deps --no-compile uv torch
	$(UV) uninstall --quiet faiss-cpu faiss-gpu
	$(UV) install --quiet --constraint constraints.txt --editable '.[$(EXTRAS)]'
	touch $@
