"""Standard codes, in the groups that the models and the band use."""
