# Each target installs what it needs into .venv, at the versions in requirements.lock.

PYTHON ?= $(shell for python in $(PREFERRED) python3 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys, ensurepip; sys.exit(not 11 <= sys.version_info[1] <= 13)' 2>/dev/null \
	&& echo $$python && break; done)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint requirements.lock

# Without cached bytecode, each command takes three times as long to start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo install test pytest lint format docs bench cluster compatibility lock clean

demo: install
	$(BIN)/fpca demo

install: $(VENV)/.installed

test: $(VENV)/.dev
	@$(MAKE) --no-print-directory --jobs 2 lint pytest

pytest: $(VENV)/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

# The manual and the reference, as a site in build/site. QUICK=1 does not run the notebook.
docs: $(VENV)/.docs
	$(BIN)/python -m docs.site $(if $(QUICK),--quick)

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks $(ONLY)

# A sweep on Slurm, PostgreSQL and an MLflow server, all on loopback: see docs/clusters.md.
cluster: $(VENV)/.dev $(VENV)/.cluster
	$(BIN)/pytest -m cluster --capture no tests/cluster

# The wheel in new environments: the oldest Python and dependencies, then the newest.
# It also runs the store against a server of an older MLflow.
compatibility: $(VENV)/.dev
	$(BIN)/pytest -m compatibility tests/packaging tests/store

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --group dev --group cluster --output-file requirements.lock $(UPGRADE)

clean:
	rm -rf $(VENV) build dist *.egg-info .*_cache .hypothesis

$(BIN)/uv:
	$(if $(PYTHON),,$(error fpca needs Python 3.11 to 3.13 with venv: name one with PYTHON=/path/to/python))
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock uv

$(VENV)/.installed: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev $(VENV)/.docs $(VENV)/.cluster: $(VENV)/.%: $(VENV)/.installed
	$(INSTALL) --group $*
	@touch $@
