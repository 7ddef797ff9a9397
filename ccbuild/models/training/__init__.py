"""Train a harmonizer: seeded, resumable, on one device or many."""
