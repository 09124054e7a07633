PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
DEV_READY := .venv/.dev-ready
# uv is much faster, but ignores pip's settings, which may name the only index. So pip follows it.
install = { command -v uv > /dev/null && uv pip install --quiet --python $(BIN)/python -e $(1); } \
	|| { $(BIN)/python -m ensurepip > /dev/null && $(BIN)/python -m pip install --quiet -e $(1); }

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
	test -x $(BIN)/python || $(PYTHON) -m venv --without-pip .venv
	$(call install,.)
	touch $@

$(DEV_READY): $(READY)
	$(BIN)/python -m ensurepip > /dev/null
	$(call install,'.[dev]')
	touch $@
