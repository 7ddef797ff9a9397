"""The defaults that the library and the command line share. Imports nothing, so that `--help` is instant."""

SEED = 0
QUALITY = 95

MIN_CROP = 0.5

COMPOSITES_NAME = "HChecker"
REFERENCES = 10
TEST_FRACTION = 0.29
MIN_FOREGROUND = 0.002
MAX_FOREGROUND = 0.8
MAX_FOREGROUNDS = 5
