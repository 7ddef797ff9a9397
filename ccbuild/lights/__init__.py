"""Fit a light to a chart's colours, and move pixels from one light to another."""
