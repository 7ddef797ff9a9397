"""Find the faults in a finished dataset's pictures and splits."""
