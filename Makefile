PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
DEV_READY := .venv/.dev-ready

.PHONY: demo test interop bench check-install lint clean

demo: $(READY)
	$(BIN)/mcp-spar run

test: $(DEV_READY)
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -q -n 4 --dist worksteal

# Real agent hosts, Node and a browser. ARGS go to pytest: make interop ARGS=tests/interop/test_hosts.py
interop: $(DEV_READY)
	$(BIN)/python scripts/interop.py $(ARGS)

# Prints a table of ratios. ARGS name measures: make bench ARGS="start stdio"
bench: $(DEV_READY)
	$(BIN)/python -m compileall -q src
	PATH="$(CURDIR)/.tools/node/bin:$$PATH" $(BIN)/python -m benchmarks $(ARGS)

# Installs the wheel outside the checkout. ARGS=--all adds a git URL, and uv.
check-install: $(DEV_READY)
	scripts/check-install $(ARGS)

lint: $(DEV_READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf .venv .tools build dist

$(READY): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "mcp-spar needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -e .
	touch $@

$(DEV_READY): $(READY)
	$(BIN)/pip install --quiet -e '.[dev]'
	touch $@
