"""DATASET: pair records, splits, the iHarmony4 layout, and checking and exporting it."""
