"""Run tasks in parallel and resumably. Knows nothing of pictures."""
