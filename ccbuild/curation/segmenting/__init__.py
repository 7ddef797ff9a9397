"""Outline objects, from a person's clicks or from none."""
