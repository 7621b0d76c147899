# Each target sets up a virtual environment of its own first, and again whenever pyproject.toml changes.
PYTHON ?= python3
DEV := .venv/bin
DEMO := .venv-demo/bin
BROWSERS := .venv-browsers/bin
FLOORS := .venv-floors/bin
TEST_TOOLS := bottleneck distributed ipykernel ml_dtypes nbclient netCDF4 playwright pytest pytest-xdist rioxarray scipy zarr
RELEASED := 633445c
AVX2_SECTIONS := classes footprints new-sizes cliffs unusual table rolling gaps warm-call

# onnxruntime would otherwise report home when the tests or the benchmark import it.
export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo test test-arm test-browsers test-floors bench bench-docs

demo: .venv-demo/installed
	$(DEMO)/python examples/demo.py

test: .venv/installed
	sh scripts/install_chromium.sh
	$(DEV)/ruff check
	$(DEV)/ruff format --check
	$(DEV)/mypy
	$(DEV)/pytest -n auto --maxprocesses 8 --dist loadfile

# The tests with the oldest release of everything that pyproject.toml allows. Those need Python 3.11 or 3.12, and about
# 7 GB. The tests that are left out need packages which promise no floor.
test-floors: .venv-floors/installed
	$(FLOORS)/pytest -n auto --maxprocesses 8 --dist loadfile --ignore tests/bench --ignore tests/test_typing.py

# The playground in WebKit at phone and desktop sizes, and in a live JupyterLab. Screenshots go to build/screenshots.
# On Debian: apt-get install chromium fonts-noto-cjk webkit2gtk-driver xvfb xauth
test-browsers: .venv-browsers/installed
	CI=1 xvfb-run --auto-servernum --server-args="-screen 0 1600x1000x24" $(BROWSERS)/pytest tests/teaching/check_*.py

# The kernels' tests on emulated AArch64, in about five minutes.
test-arm:
	sh scripts/test_on_arm.sh

bench: .venv/installed
	$(DEV)/python -m benchmarks $(SECTIONS)

# Replaces the published tables and chart. It needs a quiet machine with AVX-512.
bench-docs: .venv/installed
	$(DEV)/python -m benchmarks --against $(RELEASED) --tables docs/generated/benchmark-512.md --chart docs/images/speed.svg
	$(DEV)/python -m benchmarks $(AVX2_SECTIONS) --vector-bits 256 --against $(RELEASED) --tables docs/generated/benchmark-256.md

.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	$(DEMO)/pip install --quiet --editable .
	touch $@

.venv-browsers/installed: pyproject.toml
	$(PYTHON) -m venv .venv-browsers
	$(BROWSERS)/pip install --quiet --editable . jupyterlab ml_dtypes pillow playwright pytest selenium
	touch $@

.venv-floors/installed: pyproject.toml
	$(PYTHON) -m venv .venv-floors
	$(FLOORS)/python scripts/floors.py > .venv-floors/floors.txt
	$(FLOORS)/pip install --quiet --requirement .venv-floors/floors.txt --editable . $(TEST_TOOLS)
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(DEV)/pip install --quiet torch==2.13.0
	$(DEV)/pip install --quiet --editable ".[dev]"
	touch $@
