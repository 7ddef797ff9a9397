"""Make composites: edits, filters, the builder, and the dataset that edits on the fly."""
