PYTHON ?= python3
ARGS ?= experiment=tabular
VENV ?= .venv
BIN := $(VENV)/bin
PACKAGE := $(VENV)/.package
TOOLS := $(VENV)/.tools

# Bytecode is written as modules are first used. Without it, each process takes seconds longer to start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-untimed test-timed lint format ui install compile

run: $(PACKAGE)
	$(BIN)/python -m autoens $(ARGS)

test: $(TOOLS)
	$(MAKE) --no-print-directory --jobs=2 lint test-untimed
	$(MAKE) --no-print-directory test-timed

# Idle OpenMP and BLAS threads would spin on the other workers' cores.
# Files keep their order, as xdist's own would leave those with few but slow tests to the end.
test-untimed: $(TOOLS) compile
	OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -m "not timed" \
		--numprocesses=auto --maxprocesses=4 --dist=loadfile --no-loadscope-reorder

test-timed: $(TOOLS)
	$(BIN)/pytest -q -m timed $$(grep -rl --include='*.py' mark.timed tests)

lint: $(TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: $(TOOLS)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

ui: $(PACKAGE)
	MLFLOW_DISABLE_TELEMETRY=true $(BIN)/mlflow ui --backend-store-uri sqlite:///outputs/mlflow.db

install: $(TOOLS) compile

# A short run leaves kernels and bytecode cached, so that parallel processes do not each compile them.
compile: $(PACKAGE)
	rm -rf $(VENV)/first-run
	$(BIN)/python -m autoens experiment=tabular budget.seconds=null budget.trials=1 \
		hydra.run.dir=$(VENV)/first-run tracking.uri=$(VENV)/first-run.db >/dev/null

# uv is several times as quick, but only pip knows of an index that pip.conf names.
install_editable = $(BIN)/uv pip install --python $(BIN)/python --quiet --constraint constraints.txt --editable $(1) \
	|| $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable $(1)

$(BIN)/uv:
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv

$(PACKAGE): pyproject.toml constraints.txt | $(BIN)/uv
	$(call install_editable,.)
	touch $@

$(TOOLS): $(PACKAGE)
	$(call install_editable,".[dev]")
	touch $@
