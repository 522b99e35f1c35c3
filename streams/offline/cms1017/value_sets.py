"""The eight value sets that the measure's populations use, read from the site's FHIR ValueSets."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from schemas.errors import UserError
from schemas.read.fhir.context import Json
from streams.feeds.files import Warn
from streams.offline.cms1017.documents import documents_in, reading

Code = tuple[str, str]
"""A code system's address, and a code in it."""
Codes = frozenset[Code]

PAGE = 1000
"""Terminology servers stop an expansion at this many codes unless they are asked for more."""
SAMPLE = 100
"""A set with fewer codes than this may be a sample that was made for trying the measure."""
LEAST_SHARE = 0.9
"""A set may lose some codes from one year's edition to the next, and keep at least this share."""
UNFINISHED = ("valueset-toocostly", "valueset-unclosed")


class Needed(NamedTuple):
    title: str
    oid: str
    size: int
    """The edition for 2026 has this many codes."""

    def __str__(self) -> str:
        return f"{self.title} ({self.oid})"


NEEDED = {
    "falls": Needed("Inpatient Falls", "2.16.840.1.113762.1.4.1147.171", 101),
    "major": Needed("Major Injuries", "2.16.840.1.113762.1.4.1147.120", 3412),
    "moderate": Needed("Moderate Injuries", "2.16.840.1.113762.1.4.1248.205", 876),
    "on_admission": Needed("Present on Admission or Clinically Undetermined", "2.16.840.1.113762.1.4.1147.197", 2),
    "not_on_admission": Needed(
        "Not Present On Admission or Documentation Insufficient to Determine", "2.16.840.1.113762.1.4.1147.198", 2
    ),
    "inpatient": Needed("Encounter Inpatient", "2.16.840.1.113883.3.666.5.307", 3),
    "emergency": Needed("Emergency Department Visit", "2.16.840.1.113883.3.117.1.7.1.292", 1),
    "observation": Needed("Observation Services", "2.16.840.1.113762.1.4.1111.143", 1),
}


class ValueSets(NamedTuple):
    falls: Codes
    major: Codes
    moderate: Codes
    on_admission: Codes
    not_on_admission: Codes
    inpatient: Codes
    emergency: Codes
    observation: Codes

    def samples(self) -> list[str]:
        """Describe the sets that are far smaller than the published ones."""
        sizes = {needed: len(getattr(self, name)) for name, needed in NEEDED.items()}
        return [f"{one.title} has {n} of {one.size:,}" for one, n in sizes.items() if n < LEAST_SHARE * one.size]


def read_value_sets(paths: Iterable[Path], warn: Warn) -> ValueSets:
    """Refuse them unless every set is there and whole. The pages of one expansion are put together."""
    found: dict[str, list[Json]] = defaultdict(list)
    for entries, place in documents_in(paths, warn):
        with reading(place):
            for resource in (entry.resource for entry in entries if entry.resource["resourceType"] == "ValueSet"):
                for oid in _oids(resource):
                    found[oid].append(resource)
    if missing := [str(needed) for needed in NEEDED.values() if needed.oid not in found]:
        raise UserError(f"--value-sets lacks {'; '.join(missing)}. Add each as a FHIR ValueSet with its expansion.")
    return ValueSets(**{name: _whole(needed, found[needed.oid]) for name, needed in NEEDED.items()})


def _oids(resource: Json) -> set[str]:
    names = [resource.get("url"), resource.get("id"), *(one.get("value") for one in resource.get("identifier", ()))]
    last_parts = (name.partition("|")[0].rpartition("/")[2] for name in names if name)
    return {part.removeprefix("urn:oid:").partition("-")[0] for part in last_parts}


def _whole(needed: Needed, copies: list[Json]) -> Codes:
    with reading(f"The value set {needed}"):
        if len({copy.get("version") for copy in copies} - {None}) > 1:
            raise UserError(f"--value-sets has more than one version of {needed}. Keep the one for the year.")
        expansions = [copy["expansion"] for copy in copies if copy.get("expansion")]
        if expansions:
            members = [member for expansion in expansions for member in _members(expansion)]
            codes = frozenset((one["system"], one["code"]) for one in members if "code" in one)
        else:
            members, codes = [], frozenset(code for copy in copies for code in _listed(copy.get("compose") or {}))
        cause = _why_not_whole(needed, expansions, len(codes), sum("code" not in one for one in members))
    if cause:
        raise UserError(f"The value set {needed} {cause}, so falls would be missed. Give its whole expansion.")
    return codes


def _members(parent: Json) -> Iterator[Json]:
    for member in parent.get("contains") or ():
        yield member
        yield from _members(member)


def _listed(compose: Json) -> set[Code]:
    """Return the codes of a definition that lists them all. One that has a rule gives none, as it must be expanded."""
    included, excluded = compose.get("include", []), compose.get("exclude", [])
    if any("concept" not in part or "filter" in part or "valueSet" in part for part in (*included, *excluded)):
        return set()
    kept, dropped = (
        {(part["system"], one["code"]) for part in parts for one in part["concept"]} for parts in (included, excluded)
    )
    return kept - dropped


def _why_not_whole(needed: Needed, expansions: list[Json], size: int, headings: int) -> str:
    total = max((int(expansion.get("total") or 0) for expansion in expansions), default=0)
    given = [one for expansion in expansions for one in expansion.get("parameter", ())]
    marks = [one for expansion in expansions for one in expansion.get("extension", ()) if one.get("valueBoolean")]
    if not size:
        return "lists no codes"
    if max(size + headings, *(sum(1 for _ in _members(one)) for one in expansions), 0) < total:
        return f"is cut short: it has {size:,} of its {total:,} codes"
    if any(mark.get("url", "").endswith(UNFINISHED) for mark in marks):
        return "is cut short: its server marks it as unfinished"
    if min((expansion.get("offset", 0) for expansion in expansions), default=0) > 0:
        return "is cut short: its first page is missing"
    if not total and any(one.get("name") == "count" and one.get("valueInteger") == size for one in given):
        return f"is cut short: it fills one page of {size:,} codes"
    if size < LEAST_SHARE * needed.size and (size % PAGE == 0 or (size >= SAMPLE and not total)):
        return f"is cut short: it has {size:,} codes, and the published set has {needed.size:,}"
    return ""
