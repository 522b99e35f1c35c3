"""How well scores foretell falls, and the report that says so."""
