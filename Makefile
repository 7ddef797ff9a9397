PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
SEGMENTER := .venv/segmenter
BROWSER_READY := .venv/browser

.PHONY: install demo test bench

install: $(INSTALLED)

$(INSTALLED): setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[all,dev]'
	touch $@

demo: install
	$(BIN)/ccbuild demo --output demo

# The tests of masks by click use the real model, and skip if it could not be fetched.
$(SEGMENTER): $(INSTALLED)
	-$(BIN)/hf download --quiet facebook/sam2.1-hiera-tiny config.json model.safetensors && touch $@

# Those of the review page skip without Chromium, which fails CI.
$(BROWSER_READY): $(INSTALLED)
	-(command -v chromium || $(BIN)/playwright install chromium) && touch $@

test: install $(SEGMENTER) $(BROWSER_READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --dist loadfile

# `make bench ONLY=relight` runs one.
ONLY ?= *
bench: install
	$(BIN)/python -m compileall -q ccbuild cli  # as pip does, or each start would compile them
	@set -e; for file in tests/benchmarks/bench_$(ONLY).py; do \
		$(BIN)/python -m tests.benchmarks.$$(basename $$file .py); \
	done
