PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
KERNEL_VENV ?= $(VENV)-kernel
REFERENCE_VENV ?= $(VENV)-reference

.PHONY: bench demo test test-live lint

demo: $(VENV)/.local
	$(BIN)/cueline demo

test: $(VENV)/.dev $(KERNEL_VENV)/.installed
	$(BIN)/python -m pytest -n 2
	$(KERNEL_VENV)/bin/python -m pytest tests/kernel

test-live: $(VENV)/.dev $(VENV)/.live $(REFERENCE_VENV)/.installed
	REFERENCE_VENV=$(REFERENCE_VENV) $(BIN)/python -m pytest tests/live

bench: $(VENV)/.bench
	$(BIN)/python -m bench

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

# Semantic Kernel needs older versions of mcp and pydantic than the other frameworks do.
$(KERNEL_VENV)/bin/python:
	$(PYTHON) -m venv $(KERNEL_VENV)

$(KERNEL_VENV)/.installed: pyproject.toml | $(KERNEL_VENV)/bin/python
	$(KERNEL_VENV)/bin/python -m pip install --quiet --editable ".[kernel]"
	touch $@

# transformers needs an older version of tokenizers than the local judge does.
$(REFERENCE_VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(REFERENCE_VENV)
	$(REFERENCE_VENV)/bin/python -m pip install --quiet --editable ".[reference]"
	touch $@
