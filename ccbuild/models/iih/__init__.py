"""Intrinsic Image Harmonization (Guo et al., CVPR 2021), as in version 1 of the authors' code."""
