"""Choose photos: analyse, develop, select and crop them, and keep the result in a WORK."""
