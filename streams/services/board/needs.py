"""Where patients stand with their assessments, at a facility that does not score them."""

from typing import Literal

from models.multifactorial import PARTS
from schemas.records.outputs import Risk

Need = Literal["after_fall", "outstanding", "done", "not_needed"]
CHECKS = {
    "vision": ("Vision", "Vision"),
    "lying_standing_pressure": ("Lying/standing BP", "Lying and standing blood pressure"),
    "medication_review": ("Drug review", "Medication review"),
    "delirium": ("Delirium screen", "Delirium screen"),
    "mobility": ("Mobility", "Mobility"),
    "continence": ("Continence", "Continence"),
    "injury_check": ("Injury check", "Check for injury before moving"),
    "safe_lifting": ("Safe lifting", "Safe lifting from the floor"),
    "medical_assessment": ("Medical assessment", "Medical assessment"),
    "pain_relief": ("Pain relief", "Pain relief"),
}
"""Each has a name for the wall, and one in full."""


def check_label(name: str, in_full: bool = False) -> str:
    short, full = CHECKS[name]
    return full if in_full else short


def need_of(risk: Risk) -> Need:
    if not (found := risk.assessment):
        return "outstanding"
    if found.after_fall:
        return "after_fall"
    if found.outstanding:
        return "outstanding"
    return "done" if found.needed else "not_needed"


def assessment_changes(before: Risk, after: Risk) -> list[str]:
    if not (before.assessment and after.assessment):
        return []
    was, now = before.assessment, after.assessment
    changes = ["Now needs an assessment"] if now.needed and not was.needed else []
    if done := [check_label(part, True).lower() for part in now.done if part not in was.done]:
        changes.append("Assessment finished" if len(now.done) == len(PARTS) else f"Done: {', '.join(done)}")
    return changes
