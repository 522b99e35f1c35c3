"""Which of a message's identifiers names the patient."""

from collections.abc import Iterable
from typing import NamedTuple

from schemas.site import Identity

PROVISIONAL = "~"
"""Starts a key that holds facts, and publishes nothing, until it is linked to a record number."""

PLACEHOLDERS = frozenset({"", '""', "UNKNOWN", "UNK", "NONE", "NULL", "N/A", "NA", "-", "?"})
# HL7 table 0203: a social security, licence, passport, account or visit number does not name a chart.
NOT_RECORD_NUMBERS = frozenset({"SS", "DL", "PPN", "AN", "VN"})


class Identifier(NamedTuple):
    value: str
    authority: str
    type: str


def is_provisional(key: str) -> bool:
    return key.startswith(PROVISIONAL)


def patient_keys(identifiers: Iterable[Identifier], site: Identity) -> list[str]:
    """The best identifier's key, and then those of the others that are trusted to name the same person."""
    ranked = sorted({found for identifier in identifiers if (found := _rank(identifier, site))})
    return list(dict.fromkeys(key for n, (_, key, trusted) in enumerate(ranked) if n == 0 or trusted))


def _rank(identifier: Identifier, site: Identity) -> tuple[int, str, bool] | None:
    value, authority, kind = identifier
    if value.upper() in PLACEHOLDERS or not value.strip("0") or kind in NOT_RECORD_NUMBERS:
        return None
    authority = site.aliases.get(authority, authority).lstrip(PROVISIONAL)
    key = f"{authority}|{value.lstrip('0') if site.strip_leading_zeros else value}"
    by_type = site.types.index(kind) if kind in site.types else len(site.types)
    if authority in site.secondary:
        return 10**6 + site.secondary.index(authority), PROVISIONAL + key, True
    if not site.authorities:
        return by_type, key, kind in ("MR", "MRN")
    if authority in site.authorities:
        return 1000 * site.authorities.index(authority) + by_type, key, kind in site.types or not kind
    return None
