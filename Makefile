# Each target makes the environment that it needs, in .venv, from the versions in constraints.txt.
PYTHON ?= python3
# Tests spend a third of their time waiting for processes, so there are more workers than cores.
WORKERS ?= $(shell expr $$(nproc) + 2)
# Lints the page's JavaScript. It pins all that it depends on, so it needs no lock file.
BIOME := 2.6.11
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test test-slow lint pins

demo: .venv/product
	$(BIN)/landing demo

test: MARKS := not slow
test-slow: MARKS := slow
test test-slow: .venv/tools
	@$(BIN)/python -m compileall -q affected_tests deploy eventstore landing
	PATH="$$PATH:$(CURDIR)/$(BIN)" $(BIN)/python -m pytest -n $(WORKERS) --dist worksteal -m '$(MARKS)' $(ARGS)

lint: .venv/tools .venv/biome-$(BIOME)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	.venv/node_modules/.bin/biome lint --error-on-warnings

# Pins what is installed now. Upgrade in .venv first, and run the tests.
pins: .venv/tools
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	@touch $@

.venv/tools: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[dev]'
	@touch $@ .venv/product

.venv/biome-$(BIOME): | $(BIN)/python
	npm install --silent --no-save --ignore-scripts --prefix .venv @biomejs/biome@$(BIOME)
	@touch $@
