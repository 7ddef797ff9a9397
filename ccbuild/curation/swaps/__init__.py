"""Judge and choose the swaps of an object between shots of one scene."""
