"""The seven roles that `fallwatch run` starts."""
