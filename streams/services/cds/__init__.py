"""The `cds` role: CDS Hooks cards for an EHR, from a read-only copy of the patients' states."""
