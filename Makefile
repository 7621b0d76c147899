# Each target sets up a virtual environment of its own first, and again whenever pyproject.toml changes.
PYTHON ?= python3
DEV := .venv/bin
DEMO := .venv-demo/bin

# onnxruntime would otherwise report home when the tests or the benchmark import it.
export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo test test-oldest bench

demo: .venv-demo/installed
	$(DEMO)/python examples/demo.py

test: .venv/installed
	sh scripts/install_chromium.sh
	$(DEV)/ruff check
	$(DEV)/ruff format --check
	$(DEV)/mypy
	$(DEV)/pytest -n auto --maxprocesses 8 --dist loadfile

# The kernels, with the oldest releases that pyproject.toml allows. Those need Python 3.11 or 3.12.
test-oldest:
	$(PYTHON) -m venv .venv-oldest
	.venv-oldest/bin/pip install --quiet "llvmlite==0.45.*" "numpy==1.26.*" pytest ml_dtypes --editable .
	.venv-oldest/bin/pytest tests/cpu/test_kernels.py tests/cpu/test_portability.py

bench: .venv/installed
	$(DEV)/python -m benchmarks $(SECTIONS)

.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	$(DEMO)/pip install --quiet --editable .
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(DEV)/pip install --quiet torch==2.13.0
	$(DEV)/pip install --quiet --editable ".[dev]"
	touch $@
