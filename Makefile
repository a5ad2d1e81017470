# Every target that needs Python first creates the environment in .venv from the pinned versions.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
ENV := $(VENV)/.installed

.DEFAULT_GOAL := help
.DELETE_ON_ERROR:
.PHONY: help install test test-install lint bench lock

help: ## List the targets
	@grep -hE '^[a-z][a-z-]*:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 16

install: $(ENV) ## Create the environment

$(ENV): pyproject.toml requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-deps --requirement requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

test: $(ENV) ## Run the tests
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-install: $(ENV) ## Install afresh, and follow the README and the tutorial
	$(BIN)/pytest -m install

bench: $(ENV) ## Time every command on a small and a large input, cold and warm
	$(BIN)/python benchmarks/commands.py build/bench

lint: $(ENV) ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: ## Pin the dependencies again (needs uv)
	uv pip compile --quiet pyproject.toml --extra dev --extra cluster --universal --python-version 3.11 \
		--no-header --no-annotate --output-file requirements.txt

include $(sort $(wildcard make/*.mk))
