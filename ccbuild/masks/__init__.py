"""Masks: their formats, the photo that each belongs to, refining them, and making them with SAM."""
