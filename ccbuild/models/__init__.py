"""Harmonizers, their training and metrics, and relighting on the fly."""
