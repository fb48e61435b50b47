PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv/oldest
GENERATORS := .venv/generators
# tests/conftest.py makes the groups and orders them.
# One process more than there are cores, since some tests wait for deadlines.
TESTS ?= --numprocesses $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1) --maxprocesses 6 --dist loadgroup --no-loadscope-reorder
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# Without stored bytecode, every process would compile the package and the tests again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-slow lint oldest clients bench chaos

run: .venv/.run  ## Start the service on http://localhost:8000
	$(BIN)/logitd serve

test: .venv/.test  ## Run all but the slowest tests
	$(BIN)/pytest -m 'not slow' $(TESTS)

test-slow: .venv/.test  ## Run the rest: faults, Dask, signals, fuzzing and the manual's examples
	$(BIN)/pytest -m slow $(TESTS)

lint: .venv/.test .venv/.lint node_modules/.package-lock.json  ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	node_modules/.bin/eslint

oldest: .venv/.test  ## Test the lowest declared versions, and exports in ONNX Runtime 1.17
	uv venv --quiet --clear --python $(BIN)/python $(OLDEST)/logitd
	uv venv --quiet --clear --python $(BIN)/python $(OLDEST)/onnx
	uv pip compile --quiet pyproject.toml --extra dask --resolution lowest-direct \
		--python $(BIN)/python --no-deps > $(OLDEST)/lowest.txt
	uv pip install --quiet --python $(OLDEST)/logitd --constraint $(OLDEST)/lowest.txt --editable '.[test]'
	uv pip install --quiet --python $(OLDEST)/onnx onnxruntime==1.17.0 'numpy<2'
	ONNX_RUNTIME_PYTHON=$(OLDEST)/onnx/bin/python $(OLDEST)/logitd/bin/pytest $(TESTS)

clients: .venv/.test  ## Generate two clients from the OpenAPI document, and use them
	uv venv --quiet --clear --python $(BIN)/python $(GENERATORS)
	uv pip install --quiet --python $(GENERATORS) openapi-python-client openapi-generator-cli \
		python-dateutil urllib3
	$(BIN)/python -m tests.clients $(GENERATORS)/bin

bench: .venv/.bench  ## Time fitting beside its peers
	$(BIN)/python -m benchmarks.fitting

chaos: .venv/.test  ## Run 500 jobs while processes are killed, and storage and callers stall
	$(BIN)/python -m tests.chaos

$(BIN)/python:
	$(PYTHON) -m venv .venv

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/.test .venv/.lint .venv/.bench: .venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]'
	touch $@
