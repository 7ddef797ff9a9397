"""HTML reports, plots and the dataset card."""
