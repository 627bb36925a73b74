PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --dist worksteal
BUN_MACHINE = $(subst x86_64,x64,$(shell uname -m))
unexport PYTHONDONTWRITEBYTECODE  # Or every process that a test starts would compile the package again.
export PATH := $(CURDIR)/.tools/micropython/bin:$(CURDIR)/.tools/bun:$(PATH)
NOT_IN_TEST := '.ci/run' installs every program, and also runs the mutants, the emulated chip and the booted package. \
	CONTRIBUTING.md names the longer measurements.

.PHONY: demo quick quick-tests test screens lint mutants million soak tasks bench chip deb hashes boot tools

demo: .venv/.installed
	$(BIN)/nodkey demo $(ARGS)

quick: .venv/.installed-dev
	$(MAKE) --no-print-directory --jobs 2 --output-sync lint quick-tests
	@echo "Left out: every test that needs a process, a system program or real time. 'make test' runs those too."
	@echo "$(NOT_IN_TEST)"

quick-tests: .venv/.installed-dev
	$(PYTEST) --numprocesses 2 --quiet -m "not slow" $(ARGS)

# Most of the slow tests wait on the real clock, so there are more workers than cores.
test: .venv/.installed-dev
	$(PYTEST) --numprocesses 3 $(ARGS)
	@echo "Left out: lint, and any test above that was skipped for want of a program or a board."
	@echo "$(NOT_IN_TEST)"

screens: .venv/.installed-dev .tools/axe/axe.min.js
	KEEP_SCREENS=1 $(PYTEST) --quiet tests/browser/test_screens.py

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
	$(if $(ARGS),,$(BIN)/python -m tests.tasks.replays)

bench: .venv/.installed-dev
	$(BIN)/python -m bench $(ARGS)

chip: .venv/.installed-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" tools/build_chip.sh
	$(BIN)/pytest --capture no --quiet tests/hil tests/chip/on_the_chip.py --chip $(ARGS)

deb: | $(BIN)/pip
	$(BIN)/python tools/make_deb.py

hashes: | $(BIN)/pip
	$(BIN)/python tools/make_deb.py --hashes

boot: deb .venv/.installed-dev
	$(BIN)/python -m tests.boot.image $(or $(SUITE),bookworm)
	$(BIN)/pytest --capture no --quiet tests/boot/stories.py $(ARGS)

# What some tests need besides Debian's packages.
tools: .tools/micropython .tools/axe/axe.min.js .tools/mcp .tools/bun/bun
	tools/fetch_guests.sh

.tools/micropython:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge micropython=1.29.0

.tools/axe/axe.min.js:
	mkdir -p $(@D)
	cd $(@D) && tar -xzf "$$(npm pack --silent axe-core@4.14.1)" --strip-components 1 package/axe.min.js

# A client on BoringSSL. This version refuses a certificate with addresses under an authority that limits them.
.tools/bun/bun:
	mkdir -p $(@D)
	cd $(@D) && tar -xzf "$$(npm pack --silent @oven/bun-linux-$(BUN_MACHINE)@1.3.14)" --strip-components 2 package/bin/bun

# With a Node of its own, as the inspector needs a later one than Debian has.
.tools/mcp: export PATH := $(CURDIR)/.tools/mcp/bin:$(PATH)
.tools/mcp:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge nodejs=22.22.3
	npm install --global --prefix $@ --ignore-scripts --no-audit --no-fund --no-update-notifier \
		$(addprefix @modelcontextprotocol/,sdk@1.32.3 client@2.6.0 inspector@2.12.0 conformance@0.1.16) || { rm -r $@; false; }

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit("Nodkey needs Python 3.11 or later." if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	touch $@ .venv/.installed
