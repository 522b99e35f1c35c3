"""The patient record: facts in, and the stays, falls and model inputs that follow from them out."""
