"""A card, and the JSON that CDS Hooks gives it. A field with no value is left out, as the specification requires."""

import secrets
from typing import Literal, NamedTuple, get_args
from uuid import UUID, uuid4
from zlib import crc32

from schemas.records.events import END_OF_TIME
from schemas.records.outputs.cards import CARD_KINDS, OVERRIDE_REASONS, CardKind
from schemas.records.sent import REFERENCE
from streams.services.cds.calls import Json
from streams.services.cds.drafts import Draft
from streams.services.cds.markup import one_line, paragraph

KINDS: tuple[CardKind, ...] = get_args(CardKind)
TOPICS = "urn:fallwatch:card"
REASONS = "urn:fallwatch:override-reason"
REASONS_FOR: dict[CardKind, tuple[str, ...]] = {
    "patient": ("precautions", "will-review", "not-mine", "wrong"),
    "sedative": ("benefit", "no-alternative", "comfort-care", "precautions", "wrong"),
    "anticoagulant": ("benefit", "bleeding-excluded", "wrong"),
    "unread_drug": ("not-relevant", "benefit"),
    "unchecked": (),
}
BEFORE_SIGNING = "check for delirium, frailty and recent falls before you sign"
SIMULATED = "This uses a model that was fitted on simulated data, and says nothing about a real patient."


class Card(NamedTuple):
    kind: CardKind
    indicator: Literal["info", "warning", "critical"]
    summary: str
    parts: list[str]
    """These are the blocks of the detail, in Markdown. An empty one is left out."""
    removable: tuple[Draft, ...] = ()


class Frame(NamedTuple):
    """What all the cards of one answer share."""

    month: str
    page: str = ""
    trouble: str = ""
    simulated: bool = False


def unchecked(cause: str, hook: str = "order-sign") -> Card:
    """This takes the place of silence, which a user would take for an all-clear."""
    advice = "assess this patient yourself" if hook == "patient-view" else BEFORE_SIGNING
    return Card("unchecked", "info", f"Falls check not done: {advice}", [paragraph(cause)])


def drug_name(draft: Draft) -> str:
    """A drug that has only a code is named by it, since that is what the site has to map."""
    order = draft.order
    if order.unread != "no_name":
        return order.drug
    codes = [one.code for one in order.sent.codes if one.code and one.system != REFERENCE] if order.sent else []
    return f"code {codes[0]}" if codes else "an order with no drug name"


def as_json(card: Card, frame: Frame) -> Json:
    summary, parts = card.summary, card.parts
    if frame.trouble and card.kind != "unchecked":
        summary, parts = f"May be out of date. {summary}", [f"**May be out of date.** {frame.trouble}", *parts]
    if frame.simulated:
        summary, parts = f"SIMULATED. {summary}", [*parts, SIMULATED]
    suggestions = [_removal(draft) for draft in card.removable if draft.reference]
    # HealthChain's client requires a link's `autoLaunchable`, which is not how the specification spells that field.
    link = {"label": "Open the patient in Fallwatch", "url": frame.page, "type": "absolute", "autoLaunchable": False}
    fields = {
        "uuid": new_card_id(frame.month, card.kind),
        "summary": one_line(summary),
        "indicator": card.indicator,
        "source": {"label": "Fallwatch", "topic": _coding(TOPICS, card.kind, CARD_KINDS[card.kind])},
        "detail": "\n\n".join(filter(None, parts)),
        "suggestions": suggestions,
        "selectionBehavior": "any" if suggestions else None,
        "overrideReasons": [_coding(REASONS, code, OVERRIDE_REASONS[code]) for code in REASONS_FOR[card.kind]],
        "links": [link] if frame.page else None,
    }
    return {name: value for name, value in fields.items() if value}


def _coding(system: str, code: str, display: str) -> Json:
    return {"system": system, "code": code, "display": display}


def _removal(draft: Draft) -> Json:
    """Nothing is recommended, since an EHR may choose a recommended suggestion for the prescriber."""
    label = one_line(f"Remove the order for {drug_name(draft)}")
    action = {"type": "delete", "description": label, "resourceId": draft.reference}
    return {"uuid": str(uuid4()), "label": label, "isRecommended": False, "actions": [action]}


def new_card_id(month: str, kind: CardKind) -> str:
    """The id holds the card's month and kind, and a checksum, so that feedback needs no record of the card."""
    known = int(month[:4]).to_bytes(2) + bytes([int(month[5:]), KINDS.index(kind)])
    head = UUID(bytes=known + secrets.token_bytes(12), version=4).bytes[:12]
    return str(UUID(bytes=head + crc32(head).to_bytes(4)))


def read_card_id(card: str) -> tuple[str, CardKind] | None:
    """Return the card's month and kind, or None if Fallwatch did not make it."""
    try:
        raw = UUID(card).bytes
    except ValueError:
        return None
    year, month, kind = int.from_bytes(raw[:2]), raw[2], raw[3]
    is_possible = 2000 <= year < END_OF_TIME.year and 1 <= month <= 12 and kind < len(KINDS)
    return (f"{year}-{month:02}", KINDS[kind]) if is_possible and crc32(raw[:12]).to_bytes(4) == raw[12:] else None
