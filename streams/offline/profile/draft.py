"""A site file drafted from a profile. Every line that would change a result is commented out."""

import re
from collections.abc import Iterable
from typing import get_args

from schemas.codes.drugs import DrugClass
from schemas.records.events import Service, Setting, Source
from schemas.settings.factors import FACTORS
from schemas.settings.incidents import EXAMPLE
from schemas.settings.measures import MEASURES
from streams.offline.profile.summary import Counted, Profile
from streams.runtime.terminal import printable

LISTED = 100
# What each table's codes may be mapped to.
CHOICES: dict[str, tuple[str, ...]] = {
    "patient_class": get_args(Setting),
    "service": get_args(Service),
    "source": get_args(Source),
    "observations": (*MEASURES, "ignore"),
    "drugs": get_args(DrugClass),
    "diagnoses": tuple(row.group or name for name, row in FACTORS.items() if row.group or row.has_own_codes),
}
INTRODUCTION = """\
# A Fallwatch site file, drafted by `fallwatch profile`. docs/reference/site-file.md describes each key.
# As it stands it changes nothing. Check a line, fill in any "?", and remove its "# " to use it.
# Then run `fallwatch profile --site` with this file to see what is left."""
PRESETS = frozenset(name for name, row in MEASURES.items() if row.preset)
"""A row that only shares a word with one of these, as "Urine sodium" and "RASS goal" do, is something else."""


def draft(profile: Profile) -> str:
    holds = profile.holds
    blocks = [
        [INTRODUCTION],
        [
            f"# The zone of times with no offset, such as America/New_York. Offsets seen: {_seen(holds['offsets'])}.",
            '# timezone = "?"',
        ],
        [f"# For HL7 that names no character set. Seen: {_seen(holds['charsets'])}.", '# encoding = "cp1252"'],
        [f"# Refuse any other MSH-11. Versions and ids seen: {_seen(holds['versions'])}.", '# processing_ids = ["P"]'],
        *_identity(profile),
        *(_unmapped(table, codes) for table, codes in profile.unmapped.items()),
        _table(
            "patient_type", "PV1-18 values that override the class: inpatient or outpatient", holds["patient_types"]
        ),
        _table("ward", "Other names for wards, where feeds disagree", holds["wards"]),
        _table("note_types", "Every type is read unless it is set to skip", holds["note_types"]),
        ["# To read an incident system's CSV or xlsx export: see docs/reference/incident-exports.md."]
        + [f"# {line}".rstrip() for line in EXAMPLE.replace('"ELM"', '"?"  ').splitlines()],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _identity(profile: Profile) -> list[list[str]]:
    used = [str(value["authority"]) for value in profile.holds["keyed_by"][:LISTED]]
    identity = [
        "[identity]",
        f"# Whose numbers name a chart, best first. Authorities and types seen: {_seen(profile.holds['identifiers'])}.",
        f"# authorities = [{', '.join(map(_quoted, used))}]",
        "# strip_leading_zeros = true",
    ]
    aliases = ["[identity.aliases]", "# Another name for the same numbers, such as a FHIR system for an HL7 authority."]
    return [identity, aliases + [f'# {_quoted(name)} = "?"' for name in used] if len(used) > 1 else []]


def _unmapped(table: str, codes: list[Counted]) -> list[str]:
    if table == "falls":
        return _falls(codes)
    choices = CHOICES.get(table, ())
    none = ", or [] for none" if table in ("drugs", "diagnoses") else ""
    return _table(table, f"Each is one of: {', '.join(choices)}{none}", codes, choices)


def _falls(events: list[Counted]) -> list[str]:
    lines = []
    for event in events[:LISTED]:
        code, label = str(event["code"]), str(event["label"])
        lines.append(f"# {_quoted(code or label)},  # {printable(label)}, seen {event['count']:,}")
    return ["[codes]", "# Events and results not read as falls. Use those that are.", "falls = [", *lines, "]"]


def _table(table: str, about: str, values: list[Counted], choices: Iterable[str] = ()) -> list[str]:
    lines: dict[str, str] = {}
    for value in values[:LISTED]:
        label = str(value.get("label", ""))
        code = str(value.get("code") or value.get("ward") or label)
        suggestion = _suggestion(f"{code} {label}", choices)
        remark = ", ".join(
            filter(None, (printable(label), f"seen {value['count']:,}", suggestion and "suggested by name"))
        )
        lines.setdefault(code.lower(), f'# {_quoted(code)} = "{suggestion or "?"}"  # {remark}')
    return [f"[codes.{table}]", f"# {about}.", *lines.values()] if lines else []


def _suggestion(name: str, choices: Iterable[str]) -> str:
    """Return the longest choice whose words are all in the name."""
    words = set(re.findall(r"[a-z0-9]+", name.lower()))
    choices = (choice for choice in choices if choice not in PRESETS)
    return max((choice for choice in choices if words.issuperset(choice.split("_"))), key=len, default="")


def _seen(values: list[Counted]) -> str:
    names = (" ".join(str(part) for name, part in value.items() if name != "count" and part) for value in values[:12])
    return (
        printable(", ".join(f"{name} ({value['count']:,})" for name, value in zip(names, values, strict=False)))
        or "none"
    )


def _quoted(text: str) -> str:
    """Return a TOML basic string."""
    return '"' + "".join(c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08X}" for c in text) + '"'
