"""CSV, JSON and number files, as ccbuild and as people write them."""
