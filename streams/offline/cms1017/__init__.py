"""Measure CMS1017, Hospital Harm - Falls with Injury, worked out from files of FHIR resources."""
