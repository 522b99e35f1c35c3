"""The real role and the documented consumer, on a real broker, fed with the engine's records."""

import base64
from datetime import UTC, datetime, timedelta

from schemas.records.events import PlanNote
from streams.admin.broker import free_port
from tests.manual import Page
from tests.messages import Patient, Scored
from tests.services import eventually, write_outputs
from tests.streams.engine.test_care_plan import entry
from tests.streams.services.deliver.receivers import Ehr, Hook, ack, listening, result_of

MINUTE = 1 / 60


def patient(mrn, minutes_ago=10):
    return Patient(mrn, born="19800101", start=datetime.now(UTC) - timedelta(minutes=minutes_ago))


def records_of(*messages):
    return [record for record in Scored(*messages, notes=False).records if record["type"] != "fall"]


def test_each_receiver_gets_its_deliveries_once_through_an_outage_a_refusal_and_a_restart(services, tmp_path):
    ann, unwanted, late = patient("700101"), patient("700666"), patient("700303", minutes_ago=300)
    typed = entry(PlanNote, "N", 3 * MINUTE, ann, text="Mat")
    anns = records_of(ann.admit(), ann.morse(10, MINUTE), ann.report_fall(2 * MINUTE), typed, ann.discharge(8 * MINUTE))
    in_bed = [record for record in anns if datetime.fromisoformat(record["as_of"]) < ann.time(7 * MINUTE)]
    backlog = [r for r in records_of(late.admit(), late.morse(60, 1), late.morse(30, 2)) if r["type"] == "risk"]
    unreadable = {"type": "risk", "patient": ann.key}
    write_outputs(services.site, [unreadable, *records_of(unwanted.admit()), *in_bed, *backlog])

    def answer(message):
        return ack(message, "AE" if result_of(message)[0] == unwanted.mrn else "AA")

    def fhir():
        return [
            (one["subject"]["identifier"]["value"], one["resourceType"], one["status"])
            for one in services.records("fhir")
        ]

    port = free_port()
    with listening(Hook, lambda _: 503 if len(hook.got) == 1 else 200) as hook:
        (site := tmp_path / "site.toml").write_text(
            "[deliver]\nretry_seconds = 0.05\nsettle_seconds = 0.1\nattempts = 2\n"
            f'[[deliver.oru]]\nhost = "127.0.0.1"\nport = {port}\n'
            f'[[deliver.webhook]]\nurl = "http://127.0.0.1:{hook.port}/"\n'
        )
        first = services.start("deliver", "--site", site, "--log-level", "debug")
        eventually(lambda: len(hook.got) == 2 and "ConnectionRefusedError" in services.log.read_text())
        eventually(lambda: len(fhir()) == 7)
        with listening(Ehr, answer, port) as ehr:
            eventually(lambda: len(ehr.got) == 6)
            assert eventually(lambda: 'outcome="refused",receiver="oru-ehr"} 1.0' in services.get(first, "/metrics")[1])
            services.ready(first)
            first.terminate()
            assert first.wait(30) == 0
            last = patient("700404")
            write_outputs(services.site, [*anns, *records_of(last.admit())])
            services.start("deliver", "--site", site)
            eventually(lambda: len(ehr.got) >= 7 and len(hook.got) >= 3 and len(fhir()) >= 10)

    bands = {}
    for mrn, band in map(result_of, ehr.got):
        bands.setdefault(mrn, []).append(band)
    assert bands == {
        ann.mrn: ["unknown", "low", "high"],
        unwanted.mrn: ["unknown", "unknown"],
        late.mrn: ["moderate"],
        last.mrn: ["unknown"],
    }
    assert [(alert["kind"], alert["state"]) for *_, alert in hook.got] == [
        ("post_fall", state) for state in ("raised", "raised", "cleared")
    ]
    assert [(kind, status) for mrn, kind, status in fhir() if mrn == ann.mrn and kind != "CarePlan"] == [
        *[("RiskAssessment", "final")] * 3,
        ("Flag", "active"),
        ("Flag", "inactive"),
    ]
    assert [status for _, kind, status in fhir() if kind == "CarePlan"] == ["active", "completed"]
    [letter] = services.records("dead-letters")
    assert (letter["code"], letter["reason"]) == ("not_delivered", "oru-ehr: it answered AE")
    assert b"|700666^^^ELM^MR|" in base64.b64decode(letter["original"])
    log = services.log.read_text()
    assert not [word for word in ("700101", "700666", "Quillfeather") if word in log]


def test_the_example_consumer_pages_once_and_then_clears(kafka_site, tmp_path):
    ann, long_ago = patient("700101"), patient("700202", minutes_ago=2000)
    records = [
        record
        for one in (long_ago, ann)
        for record in records_of(one.admit(), one.report_fall(MINUTE), one.discharge(8 * MINUTE))
        if record["type"] == "alert"
    ]
    raised = [record for record in records if record["state"] == "raised"]
    write_outputs(kafka_site, raised + records)
    with Page("topics", tmp_path, kafka_site) as page:
        example = page.start("alert_consumer.py")
        lines = [example.stdout.readline().split("\t")[:4] for _ in range(2)]
    assert lines == [[state, "post_fall", "4W", ann.key] for state in ("raised", "cleared")]
