"""What the report calls each score, in the order that it lists them."""

NAMES = {
    "cox": "Cox model",
    "boosted": "Boosted model",
    "rules": "First-day rules",
    "morse": "Morse",
    "stratify": "STRATIFY",
    "hester_davis": "Hester Davis",
    "stratify_estimate": "STRATIFY, estimated from codes",
    "esfp": "ESFP, approximated",
    "wgfp": "WGFP, approximated",
    "published": "Published Cox model",
    "cox_without_morse": "Cox model without Morse",
    "boosted_without_morse": "Boosted model without Morse",
    "truth": "The simulator's true hazard",
}
PLOTTED = ("cox", "boosted", "rules", "morse", "esfp", "wgfp", "truth")
