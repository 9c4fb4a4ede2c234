PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# JaxMARL and the other peers get an environment of their own, so that they hold back no version.
PEERS := $(VENV)/peers
# For `make test-wheel`. uv fetches one that the machine lacks.
NEWEST_PYTHON ?= 3.15
OLDEST_PYTHON ?= 3.11
# Without bytecode, importing JAX takes seconds on every run where Python may not write its own.
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode
PYTEST := -m pytest -n 2 --dist loadgroup

.PHONY: sweep test test-medium test-jaxmarl test-wheel test-table test-all lint docs benchmark

sweep: $(VENV)/installed
	$(BIN)/heistjax sweep lighthouse --team lantern --seeds 1000000

test: $(VENV)/installed-dev
	$(BIN)/python $(PYTEST) -m 'not (medium or slow or jaxmarl)'

test-medium: $(VENV)/installed-dev
	$(BIN)/python $(PYTEST) -m 'medium and not (slow or jaxmarl)'

test-jaxmarl: $(PEERS)/installed
	$(PEERS)/bin/python $(PYTEST) -m 'jaxmarl and not slow'

test-wheel: test-wheel-highest test-wheel-lowest-direct

test-wheel-highest: WHEEL_PYTHON = $(NEWEST_PYTHON)
test-wheel-lowest-direct: WHEEL_PYTHON = $(OLDEST_PYTHON)
test-wheel-%: | $(BIN)/uv
	work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && \
	$(BIN)/uv build --quiet --out-dir "$$work" && \
	$(BIN)/uv venv --quiet --python $(WHEEL_PYTHON) "$$work/env" && \
	$(INSTALL) --python "$$work/env" --resolution $* --requirements pyproject.toml "$$work"/*.whl && \
	"$$work/env/bin/python" -I tests/installed.py

test-table: $(VENV)/installed-dev
	$(BIN)/python $(PYTEST) tests/cli/test_every_id.py

test-all: $(VENV)/installed-libraries $(VENV)/installed-small-model $(VENV)/llama $(PEERS)/installed
	PATH="$$PATH:$(abspath $(VENV))/llama/bin" $(BIN)/python $(PYTEST) -m 'not (exhaustive or jaxmarl)'
	$(PEERS)/bin/python $(PYTEST) -m jaxmarl

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/mypy --package experiments

docs: $(VENV)/installed-docs
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs docs/_build
	@echo "Open docs/_build/index.html"

benchmark: $(PEERS)/installed
	$(PEERS)/bin/python benchmarks/run.py

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
	  echo "heistjax needs Python 3.11 or later, which $(PYTHON) is not." \
	    "Name one that is: make PYTHON=python3.12 $(MAKECMDGOALS)" >&2; exit 2; }
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

$(VENV)/installed: pyproject.toml | $(BIN)/uv
	$(INSTALL) --python $(VENV) --editable .
	@touch $@

$(PEERS)/installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(PEERS)
	$(INSTALL) --python $(PEERS) --editable '.[dev,jaxmarl,peers]'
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
	$(INSTALL) --python $(VENV) --editable '.[$*]'
	@touch $@
