"""Events, output records, the site file, code groups, and the HL7 v2 and FHIR readers."""
