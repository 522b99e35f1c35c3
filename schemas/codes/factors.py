"""What can apply to a patient, what staff can do about it, and the first-day rules for the band.

The rules are cautious conventions and not a validated model. The site file can change both tables.
"""

from typing import Literal

FactorName = Literal[
    "fall_in_stay",
    "nurse_concern",
    "model",
    "scale_high",
    "scale_moderate",
    "delirium",
    "new_sedative",
    "dementia",
    "impaired_gait",
    "fall_history",
    "fall_risk_drugs",
    "positive_screen",
    "age_80",
    "age_65",
    "anticoagulant",
    "antiplatelet",
    "osteoporosis",
    "recent_fracture",
]

# A rule holds when every factor in it applies.
HIGH_RULES: list[list[FactorName]] = [
    ["fall_in_stay"],
    ["nurse_concern"],
    ["scale_high"],
    ["delirium"],
    ["new_sedative", "age_80"],
    ["new_sedative", "dementia"],
    ["new_sedative", "impaired_gait"],
]
MODERATE_RULES: list[list[FactorName]] = [
    ["scale_moderate"],
    ["age_65"],
    ["dementia"],
    ["fall_history"],
    ["new_sedative"],
    ["fall_risk_drugs"],
]

ACTIONS: dict[FactorName, str] = {
    "fall_in_stay": "Hold a post-fall huddle, reassess, and update the care plan.",
    "nurse_concern": "Put the high-risk care plan in place, and hand the concern over.",
    "model": "Assess the patient, and address the factors that the model names.",
    "scale_high": "Put the high-risk care plan in place, fitted to the items that scored.",
    "scale_moderate": "Address the items that scored, and reassess each day.",
    "delirium": "Look for the cause, reorient, and check on the patient more often.",
    "new_sedative": "Ask the prescriber to review it, and help the patient to get up and to the toilet.",
    "dementia": "Keep the patient in view, offer regular toileting, and involve the family.",
    "impaired_gait": "Ask for a physiotherapy review, and keep the walking aid and footwear in reach.",
    "fall_history": "Ask how the earlier falls happened, and check lying and standing blood pressure.",
    "fall_risk_drugs": "Ask the pharmacist for a medication review.",
    "positive_screen": "Do a full falls assessment, starting from the questions answered yes.",
    "age_80": "Check sight, hearing, continence and footwear.",
    "age_65": "Do a full falls assessment.",
    "anticoagulant": "After any fall, call a doctor at once and check for head injury.",
    "antiplatelet": "After any fall, check for bleeding and head injury.",
    "osteoporosis": "Keep the bed low, and after any fall check for fracture before moving the patient.",
    "recent_fracture": "Check weight-bearing orders, and help with transfers.",
}
