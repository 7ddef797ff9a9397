"""The defaults that the library and the command line share. Imports nothing, so that `--help` is instant."""

SEED = 0
QUALITY = 95
