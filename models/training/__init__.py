"""The examples that a history gives, and the fitting of every model to them."""
