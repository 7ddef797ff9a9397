"""The review page: a local server, and the files that it serves."""
