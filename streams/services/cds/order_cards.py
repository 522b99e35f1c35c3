"""The cards for `order-select` and `order-sign`. Each kind of warning is one card, however many drafts cause it."""

from models.patient.falls import PatientFall
from streams.services.cds.cards import Card, drug_name, unchecked
from streams.services.cds.drafts import Draft
from streams.services.cds.markup import paragraph, section
from streams.services.cds.trial import Effect, Trial
from streams.services.cds.wording import deciding, fall_in_words, reasons, when, when_it_was


def order_cards(trial: Trial, drafts: list[Draft], after_fall_hours: float) -> list[Card]:
    if not trial.before:
        return []
    cards = []
    selected = [draft for draft in drafts if draft.is_selected]
    if found := trial.fall_before([draft for draft in selected if draft.is_anticoagulant], after_fall_hours):
        cards.append(_anticoagulant(trial, *found))
    if effect := trial.sign(drafts):
        cards.append(_sedative(trial, effect))
    elif trial.before.risk.age is None and any(draft.is_sedative for draft in selected):
        cards.append(unchecked("The hospital's messages have not given this patient's date of birth."))
    if unread := [draft for draft in selected if draft.order.unread]:
        effect, fell = trial.sign_as_sedatives(unread), trial.fall_before(unread, after_fall_hours)
        if effect or fell:
            cards.append(_unread(trial, unread, effect, fell[1] if fell else None))
    return cards


def _names(drafts: list[Draft]) -> str:
    return ", ".join(dict.fromkeys(map(drug_name, drafts)))


def _sedative(trial: Trial, effect: Effect) -> Card:
    assert trial.before
    before, after, names = trial.before.risk.band, effect.after, _names(effect.drafts)
    if "delirium" in after.factors:
        summary, shown = f"This patient has delirium, and a sedative may worsen it: {names}", ["delirium"]
    elif before != after.risk.band:
        summary, shown = f"A sedative would put this patient at high risk of a fall: {names}", []
    elif before == "high":
        summary, shown = f"This patient is at high risk of a fall, and a sedative would add to it: {names}", []
    else:
        summary, shown = f"A sedative would call for a review of this patient's falls care: {names}", []
    change = "" if before == after.risk.band else f"The fall risk band would go from {before} to high."
    others = [name for name in dict.fromkeys([*shown, *deciding(after)]) if name != "new_sedative"]
    parts = [
        paragraph(change),
        section("Ordered", [_as_ordered(trial, draft) for draft in effect.drafts]),
        section("With", reasons(others, after, trial.site)),
        "Consider doing without it, or the lowest dose for the shortest time. If it is needed, tell the nurse.",
    ]
    return Card("sedative", "warning", summary, parts, tuple(effect.drafts))


def _as_ordered(trial: Trial, draft: Draft) -> str:
    assert trial.before
    order = draft.order
    words = ["a marked rise on what the patient has" if order.drug in trial.before.inputs.drugs else "a new sedative"]
    if order.as_needed:
        words.append("which counts from the first dose that is given")
    elif draft.starts_at > trial.now:
        words.append(f"which starts {when(draft.starts_at, trial.site)}")
    return f"{order.drug}: {', '.join(words)}"


def _anticoagulant(trial: Trial, drafts: list[Draft], fall: PatientFall) -> Card:
    assert trial.before
    fell = "fell" if fall.counts else "may have fallen"
    struck = ", with a head strike" if fall.head_strike else ""
    at = when_it_was(fall, trial.site)
    summary = f"This patient {fell} {at}{struck}, and this is an anticoagulant: {_names(drafts)}"
    had = [name for name, drug in trial.before.inputs.drugs.items() if "anticoagulant" in drug.classes]
    parts = [
        paragraph(fall_in_words(fall, trial.site)),
        paragraph(f"The patient already has {', '.join(had)}." if had else ""),
        "Check that bleeding and head injury have been excluded before a dose is given.",
    ]
    return Card("anticoagulant", "critical" if fall.head_strike else "warning", summary, parts, tuple(drafts))


def _unread(trial: Trial, drafts: list[Draft], effect: Effect | None, fall: PatientFall | None) -> Card:
    parts = []
    if effect:
        found = [name for name in deciding(effect.after) if name not in ("new_sedative", "model")]
        labels = ", ".join(map(trial.site.factor_label, found))
        parts.append(f"A sedative would bring a warning for this patient{f': {labels}' if labels else ''}.")
    if fall:
        parts.append(f"An anticoagulant would bring a warning. {fall_in_words(fall, trial.site)}")
    summary = f"Falls check not done, since Fallwatch could not identify the drug: {_names(drafts)}"
    return Card("unread_drug", "info", summary, [*map(paragraph, parts), "Check what it is before you sign."])
