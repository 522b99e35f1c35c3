"""The patient record, the models that score it, and the simulated hospital."""
