PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
MODELS := .venv/models
BROWSER_READY := .venv/browser

.PHONY: install demo test test-lowest test-opencv5 gpu bench

install: $(INSTALLED)

$(INSTALLED): setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[all,dev]'
	touch $@

demo: install
	$(BIN)/ccbuild demo --output demo

# The tests of SAM and of the pretrained backbone use the real weights, and skip if they could not be fetched.
$(MODELS): $(INSTALLED)
	-$(BIN)/hf download --quiet facebook/sam2.1-hiera-tiny config.json model.safetensors && \
		$(BIN)/hf download --quiet timm/mobilenetv4_conv_small.e2400_r224_in1k model.safetensors && touch $@

# Those of the review page skip without Chromium, which fails CI.
$(BROWSER_READY): $(INSTALLED)
	-(command -v chromium || $(BIN)/playwright install chromium) && touch $@

test: install $(MODELS) $(BROWSER_READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m compileall -q ccbuild cli  # many tests start a new Python
	$(BIN)/pytest --numprocesses auto --dist loadfile

# The lowest version of each library that setup.cfg allows, in a venv of its own.
test-lowest:
	$(PYTHON) -m venv .venv-lowest
	sed -n '/^install_requires/,/^all =/p' setup.cfg | grep -o '[^ ]*>=.*' | sed 's/>=/==/' > .venv-lowest/pins.txt
	.venv-lowest/bin/pip install --quiet --constraint .venv-lowest/pins.txt --editable '.[all,dev]'
	.venv-lowest/bin/pytest --numprocesses auto --dist loadfile

# Installing albumentations puts this over cv2.
test-opencv5: install
	$(BIN)/pip install --quiet --no-deps --upgrade --target .venv/opencv5 'opencv-python-headless>=5'
	PYTHONPATH=.venv/opencv5 $(BIN)/pytest --numprocesses auto --dist loadfile

gpu: install
	$(BIN)/python -c "import sys, torch; sys.exit(0 if torch.cuda.is_available() else 'torch finds no GPU.')"
	$(BIN)/pytest tests/lights/test_batch.py tests/models tests/composites/test_edits.py
	$(BIN)/python -m tests.benchmarks.bench_relight
	$(BIN)/python -m tests.benchmarks.bench_iih

# `make bench ONLY=relight` runs one.
ONLY ?= *
bench: install
	$(BIN)/python -m compileall -q ccbuild cli  # as pip does, or each start would compile them
	@set -e; for file in tests/benchmarks/bench_$(ONLY).py; do \
		$(BIN)/python -m tests.benchmarks.$$(basename $$file .py); \
	done
