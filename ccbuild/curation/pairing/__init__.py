"""Which foregrounds meet which lights, and in which split."""
