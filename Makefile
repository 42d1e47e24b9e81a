# The first of these that can run critlab makes .venv. PYTHON=... names another.
PYTHON ?= python3 python3.12 python3.11 python3.13 python3.14
# The release that critlab is tested with. TORCH='torch --index-url ...' picks another build.
TORCH ?= torch==2.13.0
BIN = .venv/bin
ONE_THREAD = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
PYTEST = $(ONE_THREAD) $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# Tests start hundreds of Pythons, and each would compile critlab afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint bench chaos image-check always

demo: .venv/.installed
	$(BIN)/critlab up --demo $(ARGS)

test: .venv/.installed-dev
	$(PYTEST) -m 'not slow' $(ARGS)

test-slow: .venv/.installed-dev
	$(PYTEST) -m slow $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx --yes @biomejs/biome@2.6.12 lint --error-on-warnings --no-errors-on-unmatched web/static

bench: .venv/.installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

chaos: .venv/.installed-dev
	$(ONE_THREAD) $(BIN)/python -m benchmarks.chaos $(ARGS)

image-check: .venv/.installed-dev
	$(BIN)/python -m tests.bare_image $(ARGS)

# Checked every time, and changed only if .venv had to be made afresh.
.venv/pyvenv.cfg: always
	@sh scripts/make-venv.sh $(PYTHON)

.venv/.installed: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-%: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
