"""The report that a patient-safety committee decides from: one HTML file, and the same figures as JSON."""
