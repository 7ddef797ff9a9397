"""The files that ccbuild stores, and the annotation files that it reads."""
