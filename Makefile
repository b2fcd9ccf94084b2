PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: demo test lint install wheel lock bench gpu-check

demo: $(INSTALLED)
	$(BIN)/snakemake --cores all --resources mem_mb=7000 --configfile config/demo.yaml
	@echo "The report is results/demo/report.html"

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint
	$(BIN)/lint-imports

install: $(INSTALLED)

# After a change to the code of a protected stage. See docs/extending.md.
lock: $(INSTALLED)
	OMP_NUM_THREADS=1 PYTHONPATH=tests:tests/workflow $(BIN)/python tests/workflow/upgrade/update_lock.py $(ARGS)

wheel:
	$(or $(wildcard $(BIN)/python),$(PYTHON)) -m pip wheel --no-deps --wheel-dir dist .

# On real data where DATA names a data_root, and else on the demo's.
DATA ?= $(wildcard $(or $(LOWSHOT_SHARED),../shared)/data)
bench: $(INSTALLED)
	$(BIN)/python -m benchmarks.speed.compare $(if $(DATA),--data-root "$(DATA)") $(ARGS)

# With this machine's own Python if there is no .venv, since a GPU node may have no network.
gpu-check:
	HF_HUB_OFFLINE=1 PYTHONPATH=src $(or $(wildcard $(BIN)/python),$(PYTHON)) -m benchmarks.gpu.check $(ARGS)

$(INSTALLED): pyproject.toml envs/pins.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --constraint envs/pins.txt --editable ".[dev]"
	touch $@
