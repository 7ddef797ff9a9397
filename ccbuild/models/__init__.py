"""The harmonizers."""
