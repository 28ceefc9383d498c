PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
NODEBENCH := $(BIN)/nodebench
UV := uv==0.14.1

# File names reach the command through the environment, so that spaces, quotes and `$` stay text.
override DATASET := $(value DATASET)
override LABELS := $(value LABELS)
override SUITE := $(value SUITE)
export DATASET LABELS SUITE
BACKFILL = $(NODEBENCH) backfill $${LABELS:+"--labels=$$LABELS"} $${SUITE:+"--suite=$$SUITE"} $(if $(DRY_RUN),--dry-run) $(ARGS)

INSTALL = $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint constraints.txt

.PHONY: run backfill install up down test test-slow test-cluster test-wheel lint bench

run: install
	@$(BACKFILL) -- "$${DATASET:-demo}"

backfill: install
	@$(BACKFILL) $${DATASET:+-- "$$DATASET"}

up down: install
	@$(NODEBENCH) $@ $(ARGS)

install: .venv/.installed

.venv/pyvenv.cfg: .python-version
	@$(PYTHON) -m venv --clear .venv

.venv/.installed: .venv/pyvenv.cfg pyproject.toml constraints.txt
	@echo "Installing nodebench into .venv" >&2
	@# pip installs torch, since it honours a CPU wheel that is configured for it.
	@$(BIN)/pip install --quiet --no-deps $(UV) "$$(grep '^torch==' constraints.txt)"
	@$(INSTALL) --editable .
	@$(BIN)/python -m compileall -q src
	@touch $@

.venv/.extra-%: .venv/.installed
	@$(INSTALL) --editable '.[$*]'
	@touch $@

test: .venv/.extra-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

test-slow: .venv/.extra-dev
	$(BIN)/pytest -m slow $(ARGS)

test-cluster: .venv/.extra-dev .venv/.extra-cluster
	$(BIN)/pytest -m cluster $(ARGS)

test-wheel: .venv/.extra-dev
	$(BIN)/pytest -m wheel $(ARGS)

lint: .venv/.extra-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.extra-bench
	$(BIN)/python -m benchmarks $(ARGS)
