"""MASKS: mask pictures and annotation files, and the photos that they belong to."""
