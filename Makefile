PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: repro test test-pipeline test-long-runs test-optional lint deps bench

repro: .venv/installed
	"$(BIN)/dvc" repro

test: .venv/installed
	"$(BIN)/pytest"

# Reproduces the last commit in a clean clone, and from a wheel.
test-pipeline: .venv/installed
	"$(BIN)/pytest" -m pipeline tests/pipeline/test_reproduction.py

# Kills the long stages, and shares them under torchrun.
test-long-runs: .venv/installed
	"$(BIN)/pytest" -m pipeline tests/pipeline/test_long_runs.py

# OPTIONAL_PYTHON is a Python that has detectron2, Ultralytics, pytest and whymiss's requirements.
test-optional:
	"$(or $(OPTIONAL_PYTHON),$(PYTHON))" -m pytest -m optional tests/detectors/test_optional.py

lint: .venv/installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"

deps: .venv/installed
	"$(BIN)/python" tools/stage_deps.py

bench: .venv/installed
	"$(BIN)/pip" install --quiet -r benchmarks/requirements.txt
	"$(BIN)/pip" install --quiet --no-deps tidecv==1.0.1
	for study in boxes misses detectors classifier crowd pipeline; do "$(BIN)/python" -m benchmarks.$$study || exit; done

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/pip" install -r requirements.txt -e .
	touch $@
