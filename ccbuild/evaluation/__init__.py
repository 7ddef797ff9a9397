"""Judge harmonizers: metrics, comparisons, verdicts and rankings."""
