"""Medication and Location, which are about no one patient, and deletions, which do not say whom they are about."""

import re
from urllib.parse import unquote

from msgspec.structs import replace

from schemas.limits import INGREDIENTS
from schemas.meaning.codebook import Codebook
from schemas.read.fhir.context import LITERAL, Context, Json, codes_of, short
from schemas.read.parsed import Parsed, changed
from schemas.records.events import Deletion, Resource
from schemas.records.keys import EVERYONE, SHARED
from schemas.records.sent import REFERENCE, Coding, Concept, Description, Included
from schemas.settings.site import Site

INCLUDED_KEPT = 200
BY_SEARCH = re.compile(r"(?:[^?]*/)?Medication\?(?:identifier|code)=([^&]+)")


def read_medication(context: Context) -> None:
    """A dose may give only a formulary code, so the Medication is also filed under each of its codes."""
    description = _medication(context, context.resource)
    _share(context, context.name, description)
    if description.parts or not context.codes.drug(description.codes).unread or len(description.codes) > 1:
        for name in dict.fromkeys(f"{c.system}|{c.code}" for c in description.codes if c.system and _is_code(c.code)):
            _share(context, name, description, by_arrival=True)


def read_location(context: Context) -> None:
    _share(context, context.name, _location(context, context.resource))


def _is_code(text: str) -> bool:
    return 0 < len(text) <= 40 and " " not in text


def _share(context: Context, name: str, description: Description, by_arrival: bool = False) -> None:
    fact = changed(context.shared(None), patient=SHARED + name, id=name, withdrawn=False, amended=False)
    resource = Resource(**fact, description=description)
    context.parsed.facts.append(replace(resource, by_arrival=True) if by_arrival else resource)


def referred(context: Context, element: Json | None) -> Concept:
    """A reference as a coding, with its display as the label."""
    element = element or {}
    name, label = context.reference(element), str(element.get("display") or "")[:200]
    if search := BY_SEARCH.fullmatch(name):
        name = unquote(search[1])  # a Medication is filed under each system and code of its own
    identifier = element.get("identifier") or {}
    named = (Coding(name, label, REFERENCE if name else ""),) if name or label else ()
    return (*named, *_identifiers([identifier]))


def _identifiers(elements: list[Json]) -> Concept:
    values = ((str(element.get("value") or "")[:200].strip(), short(element.get("system"))) for element in elements)
    return tuple(Coding(value, "", system) for value, system in values if value)


def _medication(context: Context, resource: Json) -> Description:
    own = (*context.coded(resource.get("code")), *_identifiers(resource.get("identifier", ())))
    parts = [
        context.coded(ingredient.get("itemCodeableConcept")) or referred(context, ingredient.get("itemReference"))
        for ingredient in resource.get("ingredient", ())
        if ingredient.get("isActive") is not False
    ]
    kept = context.codes.kept_ingredients(list(filter(None, parts)))
    return Description(context.codes.kept(tuple(dict.fromkeys(own))), kept)


def _location(context: Context, resource: Json) -> Description:
    names = (
        resource.get("name"),
        *resource.get("alias", ()),
        *(one.get("value") for one in resource.get("identifier", ())),
    )
    name = short(next(filter(None, names), ""))
    level = min(codes_of(resource.get("physicalType")) - {""}, default="")
    within = tuple(coding for coding in referred(context, resource.get("partOf"))[:1] if coding.system == REFERENCE)
    return Description((Coding("", name),) if name else (), (within,) if within else (), level)


def included(context: Context, references: list[Json]) -> Included:
    """The resources in this message that are referred to, and those that they refer to.

    A fact keeps its own copy of these, since another Bundle may use the same id for something else.
    """
    found: dict[str, Description] = {}
    waiting = list(references)
    while waiting and len(found) < INCLUDED_KEPT:
        reference = short(waiting.pop().get("reference"))
        resource = context.found(reference)
        if resource and (name := context.resolved(reference)) not in found:
            if resource.get("resourceType") == "Location":
                found[name] = _location(context, resource)
                waiting.append(resource.get("partOf") or {})
            else:
                found[name] = _medication(context, resource)
                waiting += [one.get("itemReference") or {} for one in resource.get("ingredient", ())[:INGREDIENTS]]
    return tuple(found.items())


def read_deletion(entry: Json, bundled: dict[str, Json], site: Site, codes: Codebook, parsed: Parsed) -> None:
    """A deleted Patient, Medication, Location or Binary changes nothing, since facts may still rest on it."""
    url = entry["request"].get("url")
    if not isinstance(url, str) or not (match := LITERAL.fullmatch(url)) or "?" in url:
        parsed.warnings.append("a DELETE names its resource by a search, which cannot be followed: send the id")
        return
    kind, _, own = match[2].partition("/")
    modified = {"lastUpdated": (entry.get("response") or {}).get("lastModified")}
    context = Context({"resourceType": kind, "id": own, "meta": modified}, url, bundled, site, codes, parsed)
    if kind not in ("Patient", "Medication", "Location", "Binary"):
        at = context.shared(None)["known_at"]
        parsed.facts.append(Deletion(patient=EVERYONE, id=context.name, at=at, known_at=at))
