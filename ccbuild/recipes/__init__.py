"""What the commands do, one module for each, reading top to bottom."""
