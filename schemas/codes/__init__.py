"""Standard codes, in the groups that the models and the band use."""

TABLES_EDITION = 4
"""Raise it when a code changes its meaning, so that stored facts are interpreted again."""
