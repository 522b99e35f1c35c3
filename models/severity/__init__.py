"""The chance of harm if a patient falls."""
