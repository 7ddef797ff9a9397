"""WORK: the record of each photo, and a person's decisions."""
