"""A bedside points score from a table of assessments, after Zhou et al. (BMC Geriatrics 2024;24:491)."""
