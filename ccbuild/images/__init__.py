"""The only place that decodes or encodes a picture or a mask."""
