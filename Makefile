PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-live lint

demo: $(VENV)/.local
	$(BIN)/cueline demo

test: $(VENV)/.dev
	$(BIN)/python -m pytest

test-live: $(VENV)/.dev $(VENV)/.live
	$(BIN)/python -m pytest tests/live

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra, so that the demo does not wait for the tools that only the tests need.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
