"""Gradient-boosted trees for a fall in the next 24 hours, after Nanevski et al. (JMIR preprint 71034)."""
