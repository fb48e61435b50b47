PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run test lint bench chaos

run: .venv/.run  ## Start the service on http://localhost:8000
	$(BIN)/logitd serve

test: .venv/.test  ## Run the tests
	$(BIN)/python -m compileall -q app  # Tests start many processes.
	$(BIN)/pytest --numprocesses auto --maxprocesses 6

lint: .venv/.test .venv/.lint  ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench  ## Time fitting beside its peers
	$(BIN)/python -m benchmarks.fitting

chaos: .venv/.test  ## Run 500 jobs while processes are killed and the database restarts
	$(BIN)/python -m tests.chaos

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/.test .venv/.lint .venv/.bench: .venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]'
	touch $@
