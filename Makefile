PYTHON ?= python3
PYTHON_313 ?= python3.13
VENV ?= .venv
BIN := $(VENV)/bin
KERNEL_VENV ?= $(VENV)-kernel
ADK_VENV ?= $(VENV)-adk
REFERENCE_VENV ?= $(VENV)-reference
# uv builds the large test environments many times faster than pip does.
UV := $(VENV)-uv/bin/uv
# A second --quiet hides warnings, but not errors.
PIP_INSTALL := -m pip install --quiet --quiet
# Jenkins' schema for JUnit XML is not on the package index by itself, but pytest's source distribution has a copy.
JUNIT_SCHEMA := .cache/pytest-9.2.0/testing/example_scripts/junit-10.xsd
export CUELINE_JUNIT_SCHEMA := $(CURDIR)/$(JUNIT_SCHEMA)
# Versions of pytest and pluggy: the lowest that the plugin supports, and some below those.
OLD_PYTEST := $(patsubst %,.cache/old-pytest/%/.installed,7.0.0-1.2.0 7.4.4-1.6.0 6.2.5-0.13.1 7.4.4-1.0.0)
PYTEST := -m pytest -n 2 --dist worksteal

# Without cached bytecode, every subprocess of the tests would compile the frameworks again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: bench check demo judge-bench junit-schema lint old-pytest test test-3.13 test-install test-live test-lowest test-resolution

demo: $(VENV)/.local
	$(BIN)/cueline demo

# The environment has no extras, so a test that needs one and lacks the mark fails here, before it reaches CI.
check: lint $(VENV)-lowest/.installed $(JUNIT_SCHEMA)
	$(VENV)-lowest/bin/python $(PYTEST) tests --without-extras -m "not slow" --quiet

test: $(VENV)/.dev $(KERNEL_VENV)/.installed $(ADK_VENV)/.installed $(JUNIT_SCHEMA) $(OLD_PYTEST)
	CUELINE_OLD_PYTEST=$(CURDIR)/.cache/old-pytest $(BIN)/python $(PYTEST)
	$(KERNEL_VENV)/bin/python -m pytest tests/kernel
	$(ADK_VENV)/bin/python -m pytest tests/adk

# In these two, the tests that start processes are left out, so that CI stays under 20 minutes.
test-3.13: $(VENV)-3.13/.installed $(JUNIT_SCHEMA)
	$(VENV)-3.13/bin/python $(PYTEST) tests --without-extras -m "not slow"

test-lowest: $(VENV)-lowest/.installed $(JUNIT_SCHEMA)
	$(VENV)-lowest/bin/python $(PYTEST) tests --without-extras -m "not slow"

junit-schema: $(JUNIT_SCHEMA)

old-pytest: $(OLD_PYTEST)

test-resolution: $(UV)
	$(VENV)-uv/bin/python .ci/check_resolution.py

test-install: $(UV)
	$(VENV)-uv/bin/python .ci/check_install.py

test-live: $(VENV)/.dev $(VENV)/.live $(REFERENCE_VENV)/.installed
	REFERENCE_VENV=$(REFERENCE_VENV) $(BIN)/python -m pytest tests/live

bench: $(VENV)/.bench
	$(BIN)/python -m bench

# For example: make judge-bench ARGS="--judge local:small --limit 50 --human FOLDER"
judge-bench: $(VENV)/.local
	$(BIN)/python -m bench.judge $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(UV):
	$(PYTHON) -m venv $(VENV)-uv
	$(VENV)-uv/bin/python $(PIP_INSTALL) "uv>=0.8"

$(JUNIT_SCHEMA): | $(UV)
	$(VENV)-uv/bin/python -m pip download --quiet --quiet --no-deps --no-binary pytest --dest .cache pytest==9.2.0
	tar -xzf .cache/pytest-9.2.0.tar.gz -C .cache $(JUNIT_SCHEMA:.cache/%=%)

.cache/old-pytest/%/.installed: | $(UV)
	$(UV) pip install --quiet --python $(VENV)-uv --target $(@D) pytest==$(subst -, pluggy==,$*)
	touch $@

# One stamp for each extra, so that the demo does not wait for the tools that only the tests need.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python $(PIP_INSTALL) --editable ".[$*]"
	touch $@

# `dev` includes `local`.
$(VENV)/.dev: pyproject.toml | $(BIN)/python $(UV)
	$(UV) pip install --quiet --python $(VENV) --editable ".[dev]"
	touch $@ $(VENV)/.local

# Semantic Kernel needs older versions of mcp and pydantic than the other frameworks do.
$(KERNEL_VENV)/.installed: pyproject.toml | $(UV)
	$(PYTHON) -m venv --clear --without-pip $(@D)
	$(UV) pip install --quiet --python $(@D) --editable ".[kernel]"
	touch $@

# Google ADK needs older versions of OpenTelemetry and websockets.
$(ADK_VENV)/.installed: pyproject.toml | $(UV)
	$(PYTHON) -m venv --clear --without-pip $(@D)
	$(UV) pip install --quiet --python $(@D) --editable ".[adk]"
	touch $@

$(VENV)-3.13/.installed: pyproject.toml | $(UV)
	$(PYTHON_313) -m venv --clear --without-pip $(@D)
	$(UV) pip install --quiet --python $(@D) --editable ".[test]"
	touch $@

# The core dependencies at their lower bounds, and the test tools at their latest.
$(VENV)-lowest/.installed: pyproject.toml | $(UV)
	$(PYTHON) -m venv --clear --without-pip $(@D)
	$(UV) pip compile --quiet --python $(@D) --resolution lowest-direct --no-deps $< --output-file $(@D)/lowest.txt
	$(UV) pip install --quiet --python $(@D) --constraints $(@D)/lowest.txt --editable ".[test]"
	touch $@

# transformers needs an older version of tokenizers than the other tests use.
$(REFERENCE_VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(REFERENCE_VENV)
	$(REFERENCE_VENV)/bin/python $(PIP_INSTALL) --editable ".[reference]"
	touch $@
