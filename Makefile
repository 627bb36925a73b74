PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --numprocesses 2 --dist worksteal
unexport PYTHONDONTWRITEBYTECODE  # Or every process that a test starts would compile the package again.
export PATH := $(CURDIR)/.tools/micropython/bin:$(PATH)

.PHONY: demo quick quick-tests test lint mutants million soak tasks bench tools

demo: .venv/.installed
	$(BIN)/nodkey demo $(ARGS)

quick: .venv/.installed-dev
	$(MAKE) --no-print-directory --jobs 2 --output-sync lint quick-tests

quick-tests: .venv/.installed-dev
	$(PYTEST) --quiet -m "not slow" $(ARGS)

test: .venv/.installed-dev
	$(PYTEST) $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python tools/check_firmware_types.py
	$(BIN)/lint-imports

mutants: .venv/.installed-dev
	$(BIN)/python tools/mutate.py

million: .venv/.installed-dev
	FIRMWARE_EVENTS=1000000 $(BIN)/pytest --timeout 0 tests/firmware/test_properties.py

soak: .venv/.installed-dev
	$(BIN)/python -m tests.soak --trials 1000
	$(BIN)/python -m tests.soak.load --minutes 10

tasks: .venv/.installed-dev
	$(BIN)/python -m tests.tasks $(ARGS)

bench: .venv/.installed-dev
	$(BIN)/python -m bench $(ARGS)

# What some tests need besides Debian's packages.
tools: .tools/micropython .tools/axe/axe.min.js
	tools/fetch_guests.sh

.tools/micropython:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge micropython=1.29.0

.tools/axe/axe.min.js:
	mkdir -p $(@D)
	cd $(@D) && tar -xzf "$$(npm pack --silent axe-core@4.14.1)" --strip-components 1 package/axe.min.js

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit("Nodkey needs Python 3.11 or later." if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	touch $@ .venv/.installed
