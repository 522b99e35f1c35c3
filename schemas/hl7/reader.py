"""One HL7 v2 message in, its facts out."""

from collections.abc import Callable
from datetime import datetime, tzinfo
from functools import lru_cache

from schemas.codes.codebook import Codebook
from schemas.events import Merge
from schemas.hl7.adt import read_adt
from schemas.hl7.context import Context
from schemas.hl7.er7 import Message, Segment
from schemas.hl7.notes import read_document
from schemas.hl7.orders import read_orders
from schemas.hl7.results import read_results
from schemas.hl7.timestamps import parse_time, sender_zone
from schemas.limits import FIELD_CHARACTERS
from schemas.parsed import Parsed, Unreadable, changed
from schemas.site import Site

OWN_APPLICATION = "FALLWATCH"
"""MSH-3 of Fallwatch's own messages, which are skipped if they come back on the feed."""
RECORDED_IN = {"EVN": 2, "TXA": 4, "ORC": 9, "OBR": 7, "OBX": 14}


def _adt(context: Context, trigger: str) -> None:
    read_adt(context, trigger)
    if "OBX" in context.first:
        read_results(context, reports=False)


READERS: dict[str, Callable[[Context, str], None]] = {
    "ADT": _adt,
    "BAR": lambda context, _: read_adt(context, ""),
    "MDM": read_document,
    **dict.fromkeys(("ORU", "OUL"), lambda context, _: read_results(context)),
    **dict.fromkeys(("ORM", "OMP", "RDE", "RAS"), lambda context, _: read_orders(context)),
}
WITHOUT_PATIENT = frozenset({"ADT^A20"})


def read_hl7(message: Message, site: Site, codebook: Callable[[str], Codebook], parsed: Parsed) -> None:
    header = message.header
    kind, trigger = _type(header.raw(9)[:FIELD_CHARACTERS], header.delimiters.component)
    trigger = trigger or next((segment.get(1) for segment in message.segments if segment.name == "EVN"), "")
    parsed.kind = f"{kind}^{trigger[:3]}"
    if kind not in READERS or parsed.kind in WITHOUT_PATIENT or header.raw(3) == OWN_APPLICATION:
        parsed.skipped.append(parsed.kind)
        return
    if site.processing_ids and header.get(11) not in site.processing_ids:
        raise Unreadable("wrong_processing_id", "MSH-11 is not one of the site file's processing_ids")
    sent = header.get(7)
    zone = sender_zone(sent, site.zone)
    known_at = parsed.known_at = parse_time(sent, zone) or _recorded_at(message, zone)
    facility = header.get(4)
    codes = codebook(facility)
    for segments in _patients(message.segments):
        context = Context(message, segments, site, codes, zone, known_at, parsed)
        for key in context.identify(facility):
            link = changed(context.shared, patient=key, stay="", message="")
            parsed.facts.append(
                Merge(**link, id=f"{key}={context.patient}", at=known_at, into=context.patient, link=True)
            )
        READERS[kind](context, trigger)


@lru_cache(256)
def _type(field: str, component: str) -> tuple[str, str]:
    kind, trigger = [*field.upper().replace(" ", "").split(component), ""][:2]
    if not (len(kind) == 3 and kind.isalnum()):
        raise Unreadable("bad_header", "MSH-9 holds no message type")
    return kind, trigger


def _recorded_at(message: Message, zone: tzinfo) -> datetime:
    for segment in message.segments:
        if segment.name in RECORDED_IN and (time := parse_time(segment.get(RECORDED_IN[segment.name]), zone)):
            return time
    raise Unreadable("no_time", "MSH-7 is not a time, and nor is EVN-2, TXA-4, ORC-9, OBR-7 or OBX-14")


def _patients(segments: list[Segment]) -> list[list[Segment]]:
    """Each PID with the segments after it, and those that come before the first PID."""
    starts = [n for n, segment in enumerate(segments) if segment.name == "PID"]
    if len(starts) < 2:
        return [segments]
    events = [segment for segment in segments[: starts[0]] if segment.name == "EVN"][:1]
    return [events + segments[start:end] for start, end in zip(starts, [*starts[1:], len(segments)], strict=True)]
