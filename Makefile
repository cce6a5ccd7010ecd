PYTHON ?= python3
BIN := .venv/bin
# INPUT reaches the shell as a variable, so that spaces and quotes in it stay text.
export INPUT
OWN_FILES := $(INPUT)$(wildcard data/raw/*)$(filter-out %/. %/.. %/.gitkeep,$(wildcard data/raw/.*))
EXAMPLE := --data data/example-store --config data/example/runtally.toml
ifeq ($(strip $(OWN_FILES)),)
SOURCE := $(EXAMPLE)
PREPARE := echo "data/raw is empty and INPUT is not set, so this is the bundled example, in data/example-store." >&2
else
SOURCE := "$${INPUT:-data/raw}" --data data
# Your own history goes to your own store, which outlives this checkout. `data/` links to it.
PREPARE := $(BIN)/runtally link-store data
endif

.PHONY: report nightly sql test test-long lint bench docs

report nightly: .venv/runtime
	@$(PREPARE)
	@$(BIN)/runtally $@ $(SOURCE) $(ARGS)

# The store of whichever report was made last.
sql: STORE = $(dir $(firstword $(shell ls -t data/*.duckdb data/example-store/*.duckdb 2>/dev/null) data/))
sql: .venv/runtime
	@$(BIN)/runtally sql --data $(STORE) $${QUERY:+"$$QUERY"} $(ARGS)

test: .venv/development
	$(BIN)/pytest -q -n auto $(ARGS)

# Random sequences of operations on a store, for MINUTES. A failure is shrunk, and printed as its steps.
test-long: .venv/development
	STATE_MACHINE_MINUTES=$(or $(MINUTES),15) $(BIN)/pytest -q tests/end_to_end/store/test_state_machine.py -k long $(ARGS)

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy pipeline
	$(BIN)/lint-imports
	$(BIN)/sqlfluff lint sql

bench: .venv/development
	$(BIN)/python -m bench $${INPUT:+--directory "$$INPUT"} $(ARGS)

docs: .venv/runtime
	$(BIN)/python -m scripts.write_reference

.venv/runtime .venv/development: pyproject.toml constraints.txt
	@echo "Setting up .venv ..." >&2
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e ".$(if $(findstring development,$@),[dev])" >&2
	@touch .venv/runtime $@
