"""One HL7 v2 message in, its facts out."""

from collections.abc import Callable
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache

from schemas.codes.remembering import remembered
from schemas.limits import FIELD_CHARACTERS
from schemas.meaning.meanings import Meanings
from schemas.read.hl7.adt import read_adt
from schemas.read.hl7.context import Context, Sender
from schemas.read.hl7.er7 import Delimiters, Excerpt, Message, Segment, Texts
from schemas.read.hl7.notes import read_document
from schemas.read.hl7.orders import read_orders
from schemas.read.hl7.problems import read_problems
from schemas.read.hl7.results import read_results
from schemas.read.hl7.timestamps import parse_date, precision_of, real_time, second_pass, sender_zone
from schemas.read.identity import links_to
from schemas.read.parsed import Parsed, Unreadable, changed
from schemas.read.times import DRIFT, LAST_PLACEHOLDER_BIRTH

OWN_APPLICATION = "FALLWATCH"
"""MSH-3 of Fallwatch's own messages, which are skipped if they come back on the feed."""
SIMULATOR = "FALLWATCH-SIM"
SENDER = Excerpt(4, 11)
RECORDED_IN = {"EVN": 2, "TXA": 4, "ORC": 9, "OBR": 7, "OBX": 14}


def _adt(context: Context, trigger: str) -> None:
    read_adt(context, trigger)
    if "OBX" in context.first:
        read_results(context, reports=False)


READERS: dict[str, Callable[[Context, str], None]] = {
    "ADT": _adt,
    "BAR": lambda context, _: read_adt(context, ""),
    "MDM": read_document,
    "PPR": lambda context, _: read_problems(context),
    **dict.fromkeys(("ORU", "OUL"), lambda context, _: read_results(context)),
    **dict.fromkeys(("ORM", "OMP", "RDE", "RAS"), lambda context, _: read_orders(context)),
}
REPEATED_HOURS = timedelta(hours=2)
WITHOUT_PATIENT = frozenset({"ADT^A20"})


def read_hl7(message: Message, meanings: Meanings, parsed: Parsed, previous: datetime | None) -> None:
    """`previous` is the time of the feed's last message, which shows whether the clocks have gone back."""
    header = message.header
    kind, trigger = _type(header.raw(9), header.delimiters.component)
    trigger = trigger or next((segment.get(1) for segment in message.segments if segment.name == "EVN"), "")
    parsed.kind = f"{kind}^{trigger[:3]}"
    application = header.raw(3)
    if kind not in READERS or parsed.kind in WITHOUT_PATIENT or application == OWN_APPLICATION:
        parsed.skipped.append(parsed.kind)
        return
    sender = _sender(SENDER.of(header), header.delimiters, application == SIMULATOR, meanings)
    sent = header.get(7)
    zone, known_at, precision = _sending_time(sent, sender.zone)
    if not known_at:
        known_at = _recorded_at(message, zone)
        if sent:
            parsed.warn_of_time("MSH-7 is not a time, so the next best time was used")
    elif previous and previous > known_at and DRIFT < previous - known_at < REPEATED_HOURS:
        known_at = second_pass(sent, zone) or known_at
    parsed.known_at, parsed.precision = known_at, precision
    parsed.origins.append(origin := message.identity())
    for segments in _visits(message.segments, kind):
        context = Context(message, origin, segments, sender, zone, known_at, parsed)
        if others := context.identify():
            born = parse_date(context["PID"].get(7)) or ""
            shared = changed(context.shared, stay="", message="", at=known_at)
            parsed.facts += links_to(context.patient, others, born if born > LAST_PLACEHOLDER_BIRTH else "", shared)
        READERS[kind](context, trigger)


@remembered
def _sender(texts: Texts, marks: Delimiters, simulated: bool, meanings: Meanings) -> Sender:
    header, site = SENDER.segment(texts, marks), meanings.site
    if site.processing_ids and header.get(11) not in site.processing_ids:
        raise Unreadable("wrong_processing_id", "MSH-11 is not one of the site file's processing_ids")
    facility = header.get(4)
    codes, identity = meanings.codebook(facility), site.identity
    stay = ("PV1", 19) if identity.stay == "PV1-19" else ("PID", 18)
    authority = identity.default_authority or facility
    return Sender(facility, marks, site, codes, site.at(facility).zone, authority, stay, simulated)


@lru_cache(256)
def _sending_time(sent: str, site_zone: tzinfo) -> tuple[tzinfo, datetime | None, timedelta]:
    """Return the zone of the message's times, and the time in MSH-7 with its precision."""
    zone = sender_zone(sent, site_zone)
    return zone, real_time(sent, zone), precision_of(sent)


@remembered
def _type(field: str, component: str) -> tuple[str, str]:
    kind, trigger = [*field[:FIELD_CHARACTERS].upper().replace(" ", "").split(component), ""][:2]
    if not (len(kind) == 3 and kind.isalnum()):
        raise Unreadable("bad_header", "MSH-9 holds no message type")
    return kind, trigger


def _recorded_at(message: Message, zone: tzinfo) -> datetime:
    for segment in message.segments:
        if segment.name in RECORDED_IN and (time := real_time(segment.get(RECORDED_IN[segment.name]), zone)):
            return time
    raise Unreadable("no_time", "MSH-7 is not a time, and nor is EVN-2, TXA-4, ORC-9, OBR-7 or OBX-14")


def _patients(segments: list[Segment]) -> list[list[Segment]]:
    """Each PID with the segments after it, and those that come before the first PID."""
    if len([segment for segment in segments if segment.name == "PID"]) < 2:
        return [segments]
    starts = [n for n, segment in enumerate(segments) if segment.name == "PID"]
    events = [segment for segment in segments[: starts[0]] if segment.name == "EVN"][:1]
    return [events + segments[start:end] for start, end in zip(starts, [*starts[1:], len(segments)], strict=True)]


def _visits(segments: list[Segment], kind: str) -> list[list[Segment]]:
    """A BAR may cover several visits, each from its PV1 on. An A45 may move several, each from its MRG on."""
    if kind != "BAR" and (kind != "ADT" or sum(segment.name == "MRG" for segment in segments) < 2):
        return _patients(segments)
    visits, opener = [], "PV1" if kind == "BAR" else "MRG"
    for own in _patients(segments):
        starts = [n for n, segment in enumerate(own) if segment.name == opener] or [len(own)]
        common = [segment for segment in own[: starts[0]] if segment.name in ("EVN", "PID")]
        visits.append(own[: [*starts, len(own)][1]])
        visits += [common + own[start:end] for start, end in zip(starts[1:], [*starts[2:], len(own)], strict=False)]
    return visits
