"""HVIDIT's composites: an object from one shot of a scene, in another shot."""
