"""Find ColorChecker charts in a photo and read their colours."""
