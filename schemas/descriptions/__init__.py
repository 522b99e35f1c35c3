"""Descriptions of the public JSON, generated from its types."""
