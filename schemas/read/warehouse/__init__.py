"""Reads a warehouse's tables: the site file's SQL gives rows, and each row is read as a message is."""
