"""The defaults that the library and the command line share. Imports nothing, so that `--help` is instant."""

SEED = 0
QUALITY = 95
DEMO_FOLDER = "demo"

MIN_CROP = 0.5

COMPOSITES_NAME = "HChecker"
REFERENCES = 10
TEST_FRACTION = 0.29
MIN_FOREGROUND = 0.002
MAX_FOREGROUND = 0.8
FOREGROUNDS_PER_PHOTO = 5

# The paper's HVIDIT has 3336 pairs from 300 scenes, 24 of them for testing.
HVIDIT_NAME = "HVIDIT"
PAIRS_PER_MASK = 11
HVIDIT_TEST_FRACTION = 0.08

SEGMENTER = "facebook/sam2.1-hiera-tiny"
REVIEW_PORT = 8642

MODEL = "quick"
MODELS = ("quick", "iih", "iih-base", "iih-lighting", "iih-guiding")
IIH_WIDTH = 64
HOLD_OUT = 0.1  # of the training scenes, to choose the checkpoint
SIDE = 256  # pictures are trained on and scored as squares of this side, as in the field's papers
PRESET = "standard"
PRESETS = ("standard", "dovenet", "issam", "iih")

EXPORT_FORMATS = ("harmonizer", "diffharmony", "webdataset", "parquet")
SHARD_SIZE = 1000  # pairs
