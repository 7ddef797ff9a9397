"""Recognise linear camera frames, and choose how to develop them."""
