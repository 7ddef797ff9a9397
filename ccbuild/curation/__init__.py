"""Which photos, crops, foregrounds and lights go into a dataset, and into which split."""
