"""Fits the shipped model's three stages on the corpus. Nothing here is needed to read notes."""
