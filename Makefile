PYTHON ?= python3
ARGS ?= experiment=tabular
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: run test lint format ui install

run: $(INSTALLED)
	$(BIN)/python -m autoens $(ARGS)

test: lint
	$(BIN)/pytest -q -m "not timed" --numprocesses=auto --maxprocesses=4 --dist=loadfile
	$(BIN)/pytest -q -m timed

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: $(INSTALLED)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

ui: $(INSTALLED)
	MLFLOW_DISABLE_TELEMETRY=true $(BIN)/mlflow ui --backend-store-uri sqlite:///outputs/mlflow.db

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@
