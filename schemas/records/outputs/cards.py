"""What the census topic holds about CDS Hooks cards. It names no patient and no user."""

from typing import Literal

from msgspec import Struct

from schemas.records.events import Time

CardKind = Literal["patient", "sedative", "anticoagulant", "unread_drug", "unchecked"]
"""A card's id holds its kind's place in this list, so a new kind goes at the end."""
CARD_KINDS: dict[CardKind, str] = {
    "patient": "On opening a chart",
    "sedative": "Sedative",
    "anticoagulant": "Anticoagulant after a fall",
    "unread_drug": "Drug not identified",
    "unchecked": "Could not check",
}
OVERRIDE_REASONS = {
    "benefit": "The benefit outweighs the risk",
    "no-alternative": "There is no safer alternative",
    "comfort-care": "Comfort or end-of-life care",
    "precautions": "Fall precautions are in place",
    "bleeding-excluded": "Bleeding and head injury have been excluded",
    "will-review": "I will review the patient",
    "not-mine": "I am not looking after this patient",
    "not-relevant": "It is not a sedative or an anticoagulant",
    "wrong": "The information is wrong",
}


class CardsShown(Struct, tag_field="type", tag="cards_shown"):
    """How many cards of one kind one run of the service has returned so far in a month."""

    run: str
    month: str
    kind: CardKind
    count: int


class CardAnswered(Struct, tag_field="type", tag="card_answered"):
    """What a user did with a card that was returned in `month`. The card's latest answer stands."""

    card: str
    month: str
    kind: CardKind
    outcome: Literal["accepted", "overridden"]
    at: Time
    reason: str = ""
    """It is one of OVERRIDE_REASONS, or "other" for a reason of the EHR's own, or empty."""
