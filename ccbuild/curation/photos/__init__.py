"""From a file to a real image: measure a photo, judge it, and crop it."""
