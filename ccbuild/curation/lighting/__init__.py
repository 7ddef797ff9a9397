"""Tell when a chart does not show the light on its scene or on a foreground."""
