"""The Cox model of time to a fall."""
