"""Recognise the photos that show one scene."""
