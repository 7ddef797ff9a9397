"""Metrics, their intervals and the ranking of votes. Nothing here imports torch."""
