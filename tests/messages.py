"""Builds HL7 v2 messages about test patients, and scores them."""

import json
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count

import orjson
from msgspec.structs import replace

from models.bundle import Bundle
from schemas.read.reader import Reader
from schemas.records.outputs import to_json
from schemas.settings.site import Site
from streams.feeds.clock import timed
from streams.feeds.files import in_arrival_order, read_in_turn
from streams.offline.replay import Replay

START = datetime(2026, 3, 2, 8, tzinfo=UTC)
OLDER = ("superseded", "earlier_scores", "first_diagnosed")
_control_ids = count(1000000)


def segment(name, **fields):
    """segment("PV1", f2="I") fills PV1-2."""
    numbered = {int(key[1:]): value for key, value in fields.items()}
    return "|".join([name, *(str(numbered.get(n, "")) for n in range(1, max(numbered) + 1))])


class Patient:
    """Times are in hours after `start`."""

    def __init__(self, mrn="700101", born="19410314", sex="F", visit="V1", start=START):
        self.mrn, self.born, self.sex, self.visit, self.start = mrn, born, sex, visit, start
        self.key = f"ELM|{mrn}"

    def time(self, hours):
        return self.start + timedelta(hours=hours)

    def stamp(self, hours):
        return f"{self.time(hours):%Y%m%d%H%M%S}+0000"

    def message(self, kind, hours, *segments, **pv1):
        header = f"MSH|^~\\&|PAS|ELMFIELD|FALLS|ELMFIELD|{self.stamp(hours)}||{kind}|{next(_control_ids)}|P|2.5.1"
        event = [segment("EVN", f1=kind[4:], f2=self.stamp(hours))] if kind.startswith("ADT") else []
        pid = segment("PID", f3=f"{self.mrn}^^^ELM^MR", f5="Quillfeather^Odile", f7=self.born, f8=self.sex)
        visit = segment("PV1", **{"f2": "I", "f3": "4W^12^A", "f19": self.visit} | pv1)
        return "\r".join([header, *event, pid, visit, *segments, ""]).encode()

    def adt(self, trigger, hours, *segments, **pv1):
        return self.message(f"ADT^{trigger}", hours, *segments, **pv1)

    def admit(self, hours=0, **pv1):
        return self.adt("A01", hours, **{"f10": "MED", "f14": "7", "f44": self.stamp(hours)} | pv1)

    def discharge(self, hours):
        return self.adt("A03", hours, f45=self.stamp(hours))

    def merge_into(self, survivor, hours):
        return survivor.adt("A40", hours, f"MRG|{self.mrn}^^^ELM^MR")

    def diagnose(self, code, hours, action=""):
        return self.adt("A08", hours, segment("DG1", f1=1, f3=f"{code}^^I10", f5=self.stamp(hours), f21=action))

    def result(self, code, value, hours, *, sent=None, status="F", kind="NM", order="", rows=()):
        obx = segment("OBX", f1=1, f2=kind, f3=code, f5=value, f11=status, f14=self.stamp(hours))
        return self.message(
            "ORU^R01", hours if sent is None else sent, segment("OBR", f1=1, f3=order, f4="FLOW"), obx, *rows
        )

    def morse(self, value, hours, **options):
        return self.result("59460-6^Morse total^LN", value, hours, **options)

    def report_fall(self, hours, incident="I1", **options):
        return self.result("1912002^Fall^SCT", "Y", hours, kind="ST", order=incident, **options)

    def order(self, drug, hours, order="O1", control="NW"):
        return self.message(
            "RDE^O11",
            hours,
            segment("ORC", f1=control, f2=order, f9=self.stamp(hours)),
            segment("RXE", f2=f"X^{drug}^L"),
        )

    def give(self, drug, hours, completion="CP"):
        return self.message(
            "RAS^O17", hours, "ORC|RE|O1", segment("RXA", f3=self.stamp(hours), f5=f"X^{drug}^L", f20=completion)
        )

    def note(self, text, hours, document="D1", trigger="T02", parent="", sent=None):
        txa = segment("TXA", f1=1, f2="PN", f4=self.stamp(hours), f12=document, f13=parent, f17="AU")
        obx = segment("OBX", f1=1, f2="TX", f3="NOTE", f5=text, f11="F")
        return self.message(f"MDM^{trigger}", hours if sent is None else sent, txa, obx)


@cache
def default_site():
    """Making a site takes longer than scoring a short stay does."""
    return Site()


class Scored:
    """The outputs of replaying messages in the order given, as the JSON that users see."""

    def __init__(self, *messages, until=None, site=None, bundle=None, notes=True):
        site = site or default_site()
        reader, self.replay = Reader(site), Replay(site, bundle or Bundle(), notes=notes)
        raws = [raw if isinstance(raw, bytes) else json.dumps(raw).encode() for raw in messages]
        received = in_arrival_order(timed(read_in_turn(reader, [(raw, "test") for raw in raws])))
        self.records = [orjson.loads(to_json(record)) for batch in self.replay.run(received, until) for record in batch]
        self.states = self.replay.engine.states

    def of(self, kind):
        return [record for record in self.records if record["type"] == kind]

    @property
    def risk(self):
        return self.of("risk")[-1]

    @property
    def alerts(self):
        """Raisings, pages, sightings and clearings, without the records that only reword an open alert."""
        last, steps = {}, []
        for alert in self.of("alert"):
            before, last[alert["alert"]] = last.get(alert["alert"]), alert
            rewords = before and all(before[key] == alert[key] for key in ("state", "seen"))
            rewords = rewords and any(before[key] != alert[key] for key in ("reason", "evidence", "stay"))
            if alert["priority"] == "notify" or not rewords:
                steps.append((alert["kind"], alert["state"], alert["priority"]))
        return steps

    @property
    def falls(self):
        return [fall for fall in latest(self.of("fall"), "fall").values() if fall["status"] != "dismissed"]


def latest(records, *key):
    """What a compacted topic would keep."""
    return {record[key[0]] if len(key) == 1 else tuple(map(record.get, key)): record for record in records}


def open_alerts(alerts):
    still = [alert for alert in latest(alerts, "alert").values() if alert["state"] == "raised"]
    return sorted((alert["patient"], alert["kind"]) for alert in still)


def held(chart):
    """A chart's current facts, without the order in which they happened to arrive."""
    sections = {name: getattr(chart, name) for name in chart.__struct_fields__ if name not in OLDER}
    return {name: {key: replace(fact, arrived=0) for key, fact in facts.items()} for name, facts in sections.items()}
