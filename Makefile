PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Without bytecode, importing JAX takes seconds on every run where Python may not write its own.
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable
PYTEST := $(BIN)/pytest -n 2 --dist loadgroup

.PHONY: sweep test test-medium test-all lint docs benchmark

sweep: $(VENV)/installed
	$(BIN)/heistjax sweep lighthouse --team lantern --seeds 1000000

test: $(VENV)/installed-dev
	$(PYTEST) -m 'not medium and not slow'

test-medium: $(VENV)/installed-dev
	$(PYTEST) -m 'medium and not slow'

test-all: $(VENV)/installed-libraries $(VENV)/installed-small-model $(VENV)/llama
	PATH="$$PATH:$(abspath $(VENV))/llama/bin" $(PYTEST)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

docs: $(VENV)/installed-dev
	$(BIN)/python docs/make_api.py

benchmark: $(VENV)/installed-peers
	$(BIN)/python benchmarks/run.py

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
	  echo "heistjax needs Python 3.11 or later, which $(PYTHON) is not." \
	    "Name one that is: make PYTHON=python3.12 $(MAKECMDGOALS)" >&2; exit 2; }
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

$(VENV)/installed: pyproject.toml | $(BIN)/uv
	$(INSTALL) .
	@touch $@

# By pip, whose configuration is where people choose a PyTorch without CUDA's gigabytes.
$(VENV)/installed-libraries: $(VENV)/installed-dev
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[libraries]'
	@touch $@

# Without micromamba or a llama-server of your own, the one test that needs it skips.
$(VENV)/llama: | $(BIN)/uv
	-command -v llama-server || micromamba create --yes --quiet --prefix $(abspath $@) \
	  --channel conda-forge 'llama.cpp=*=cpu*'

$(VENV)/installed-%: pyproject.toml | $(BIN)/uv
	$(INSTALL) '.[$*]'
	@touch $@
