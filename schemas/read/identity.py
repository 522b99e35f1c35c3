"""Which of a message's identifiers names the patient."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from schemas.read.parsed import changed
from schemas.records.events import Merge
from schemas.records.keys import PROVISIONAL
from schemas.settings.hospitals import Identity

PLACEHOLDERS = frozenset({"", '""', "UNKNOWN", "UNK", "NONE", "NULL", "N/A", "NA", "-", "?"})
NO_NUMBER_YET = re.compile(r"TE?MP(ORARY)?|NEW|TB[ACD]|PEND(ING)?|DUMMY|DEFAULT|UNASSIGNED|NO.?MRN?|X+|9{6,}|[0\W]*")
COUNTING = "01234567890123456789 98765432109876543210"
RECORD_NUMBERS = ("MR", "MRN")
SENT_WITH_KEPT = 20
# HL7 table 0203: a social security, licence, passport, account, visit or insurer's number does not name a chart.
NOT_RECORD_NUMBERS = frozenset({"SS", "DL", "PPN", "AN", "VN", "MB", "SN", "MA", "MC"})
# What the name of an authority or a system says of an identifier that has no type.
NAMES_RECORDS = re.compile(r"(?<![a-z])mrn?(?![a-z])|medical.?record", re.IGNORECASE)
NAMES_OTHERS = re.compile(
    r"member|payer|payor|insur|subscriber|policy|medicare|medicaid|passport|licen[cs]e|(?<![a-z])ssn|fhir-?id",
    re.IGNORECASE,
)
UNTRUSTED = (
    "is known to be a record number. List the authority whose numbers name a chart under identity.authorities in the "
    "site file, or its type under identity.types, and then resubmit the message"
)
IS_PLACEHOLDER = (
    "is a placeholder, such as UNKNOWN, all nines or one under identity.placeholders in the site file, which may stand "
    "for many people. Have the sender give the patient a number of their own, even a temporary one, and send it again"
)


class Identifier(NamedTuple):
    value: str
    authority: str
    type: str


def is_given(value: str) -> bool:
    return value.upper() not in PLACEHOLDERS and not NO_NUMBER_YET.fullmatch(value.upper())


def has_only_placeholder(identifiers: Iterable[Identifier], site: Identity) -> bool:
    """Return whether identifiers that give no key fail because a placeholder stands where the record number belongs."""
    filled = [one for one in identifiers if one.value not in ("", '""')]
    typed = [one for one in filled if one.type in site.types] or filled
    return bool(typed) and all(not is_given(one.value) or one.value in site.placeholders for one in typed)


def _looks_made_up(value: str) -> bool:
    """Whether it is a word, one digit repeated, or digits that count up or down, as people type to fill a field."""
    digits = re.sub(r"\D", "", value).lstrip("0")
    is_repeated = len(set(digits)) == 1 and len(digits) >= (4 if digits[0] == "9" else 5)
    return not digits or is_repeated or (len(digits) >= 5 and digits in COUNTING)


def patient_keys(identifiers: Iterable[Identifier], site: Identity, own_authority: str = "") -> list[str]:
    """The best identifier's key, and then those of the others that are trusted to name the same person.

    Of several identifiers with no type, only one of `own_authority` is taken. Any of the others may be a family's.
    One that looks made up is taken only where there is no other record number, and is otherwise passed over.
    """
    given = [one for one in identifiers if is_given(one.value) and one.value not in site.placeholders]
    ranks = {found: one.value for one in given if (found := _rank(one, site))}
    ranked = sorted(ranks)
    if len(ranked) > 1:
        real = [found for found in ranked if not _looks_made_up(ranks[found])]
        is_named = any(found.links and not found.key.startswith(PROVISIONAL) for found in real)
        ranked = real if is_named else [found for found in ranked if found in real or found == ranked[0]]
    untyped = [found for found in ranked if found.rank == len(site.types)]
    if len(untyped) > 1 and not site.authorities:
        own = [found for found in untyped if found.key.startswith(f"{site.aliases.get(own_authority, own_authority)}|")]
        ranked = [found for found in ranked if found not in untyped or [found] == own]
    return list(dict.fromkeys(found.key for n, found in enumerate(ranked) if n == 0 or found.links))


def links_to(best: str, others: list[str], birth_date: str, fields: dict[str, Any]) -> list[Merge]:
    """Link each of a message's other keys to its best. `fields` are those that all of the message's facts have."""
    return [
        Merge(
            **changed(fields, patient=key, id=f"{key}={best}"),
            into=best,
            link=True,
            birth_date=birth_date,
            sent_with=tuple(other for other in others[:SENT_WITH_KEPT] if other != key),
        )
        for key in others
    ]


class _Ranked(NamedTuple):
    rank: int
    key: str
    links: bool


def _rank(identifier: Identifier, site: Identity) -> _Ranked | None:
    value, authority, kind = identifier
    authority = site.aliases.get(authority, authority).lstrip(PROVISIONAL)
    key = f"{authority}|{value.lstrip('0') if site.strip_leading_zeros else value}"
    by_type = site.types.index(kind) if kind in site.types else len(site.types)
    if authority in site.secondary:
        return _Ranked(10**6 + site.secondary.index(authority), PROVISIONAL + key, True)
    if kind in NOT_RECORD_NUMBERS and kind not in site.types:
        return None
    if authority in site.authorities:
        return _Ranked(1000 * site.authorities.index(authority) + by_type, key, kind in site.types or not kind)
    if site.authorities or (kind not in site.types and (kind or NAMES_OTHERS.search(authority))):
        return None
    if not kind and NAMES_RECORDS.search(authority):
        by_type = len(site.types) - 1
    return _Ranked(by_type, key, kind in RECORD_NUMBERS)
