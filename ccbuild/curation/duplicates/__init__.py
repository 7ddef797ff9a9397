"""Find the photos of one scene, and the near-duplicates among them."""
