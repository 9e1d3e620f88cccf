PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Installs compile nothing ahead, so without the cache every process that a test starts would compile TensorFlow anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint pytest test-lowest bench exam exam-quick

# Sets everything up, and trains a two-level agent on the large point maze.
demo: $(VENV)/.base
	$(BIN)/hrl-rollout train point-maze-large

test: lint pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: $(VENV)/.dev
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/pytest -n 2 --dist worksteal

# Proves the lower bounds: the tests, on the oldest version of each dependency that pyproject.toml allows.
test-lowest: .venv-lowest/.lowest
	PATH="$(abspath .venv-lowest/bin):$$PATH" .venv-lowest/bin/pytest -n 2 --dist worksteal

# SBX gets its own environment, without TensorFlow, which it would be slow to load and then fail on.
# The times from launch take hours, mostly the peer's. For a part: LAUNCH="--tasks FetchReach-v4 --cores 2 --turns 1".
bench: $(VENV)/.base .venv-bench/.bench
	$(BIN)/python experiments/benchmark_launch.py $(LAUNCH)
	$(BIN)/python experiments/benchmark_workers.py cores overlap
	$(BIN)/python experiments/benchmark.py

# Trains every claim of exam/claims.yaml that has no current result, and writes docs/results.md. See exam/README.md.
exam: $(VENV)/.dev
	$(BIN)/python -m exam $(CLAIMS)

exam-quick: $(VENV)/.dev
	$(BIN)/python -m exam --quick

$(VENV)/.base: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile -c constraints.txt uv
	$(BIN)/uv pip install --quiet --python $(VENV) -c constraints.txt -e '.[dev]'
	touch $(VENV)/.base $@

# The second install adds the tools that tests need, and leaves what is there as it is.
.venv-lowest/.lowest: pyproject.toml
	$(PYTHON) -m venv --clear .venv-lowest
	.venv-lowest/bin/pip install --quiet uv
	.venv-lowest/bin/uv pip install --quiet --python .venv-lowest --resolution lowest-direct -e '.[datasets,mpi,planning,video,serve]'
	.venv-lowest/bin/uv pip freeze --quiet --python .venv-lowest --exclude-editable > .venv-lowest/lowest.txt
	.venv-lowest/bin/uv pip install --quiet --python .venv-lowest -c .venv-lowest/lowest.txt -e '.[dev]'
	touch $@

.venv-bench/.bench: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet -c constraints.txt torch
	.venv-bench/bin/pip install --quiet -c constraints.txt '.[bench]'
	.venv-bench/bin/pip uninstall --quiet --yes tensorflow
	touch $@
