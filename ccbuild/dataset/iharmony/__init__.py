"""DATASET: write, read and verify the iHarmony4 layout."""
