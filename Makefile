PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test bench

install: $(INSTALLED)

$(INSTALLED): setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[all,dev]'
	touch $@

demo: install
	$(BIN)/ccbuild demo --output demo

test: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --dist loadfile

# `make bench ONLY=relight` runs one.
ONLY ?= *
bench: install
	@set -e; for file in tests/benchmarks/bench_$(ONLY).py; do \
		$(BIN)/python -m tests.benchmarks.$$(basename $$file .py); \
	done
