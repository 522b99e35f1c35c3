import base64
import json
import random
import tracemalloc
from datetime import UTC
from pathlib import Path
from zoneinfo import ZoneInfo

import hl7
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.simulation import feed, simulate
from schemas.limits import MESSAGE_BYTES
from schemas.read.framing import split_messages
from schemas.read.hl7.er7 import Message
from schemas.read.hl7.timestamps import parse_time, sender_zone
from schemas.read.reader import Reader, dead_letter
from schemas.settings.site import Site
from streams.engine.intake import entries_of
from streams.engine.packing import pack_entries, unpack_entries
from tests.messages import START, Patient, Scored

P = Patient()
READ = Reader(Site()).read
SAMPLES = [raw for _, raw in feed(simulate(12, seed=1, fall_rate=40), "mixed")]
SAMPLES += [
    raw
    for file in sorted((Path(__file__).parents[2] / "cases").iterdir())
    for raw in split_messages([file.read_bytes()], print)
]
SUBJECT = {"subject": {"identifier": {"system": "ELM", "value": P.mrn}}}


def facts(message, kind):
    parsed = READ(message if isinstance(message, bytes) else json.dumps(message).encode())
    assert not parsed.faults
    return [fact for fact in parsed.facts if type(fact).__name__ == kind]


def test_fields_agree_with_python_hl7():
    for _, raw in feed(simulate(10, seed=3), "hl7"):
        ours, theirs = Message(raw), hl7.parse(raw.decode().strip())
        for mine, other in zip([ours.header, *ours.segments], theirs, strict=True):
            assert mine.fields == [str(field) for field in other]


@pytest.mark.parametrize("end", [b"\r", b"\n", b"\r\n"])
@pytest.mark.parametrize("between", [b"", b"\n\n", b"\x1c\r\x0b", b"\xef\xbb\xbf"])
@given(size=st.integers(1, 300))
@settings(max_examples=8)
def test_a_file_gives_the_same_facts_whatever_its_line_ends_and_however_it_is_read(end, between, size):
    messages = [P.admit(), P.note("One.~Two.", 1), P.morse(85, 2)]
    data = between.join(message.replace(b"\r", end) for message in messages)
    chunks = [data[start : start + size] for start in range(4, len(data), size)]
    found = [READ(raw).facts for raw in split_messages([data[:4], *chunks], print)]
    assert found == [READ(message).facts for message in messages]
    assert READ(data).facts == [fact for some in found for fact in some]


def test_a_message_after_a_batch_trailer_with_no_fields_is_read():
    messages = [P.admit(), P.morse(85, 2)]
    data = messages[0].rstrip() + b"\rBTS\r" + messages[1]
    assert [raw.rstrip() for raw in split_messages([data], print)] == [raw.rstrip() for raw in messages]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_json_is_read_alone_in_lines_in_sequence_or_as_a_list(indent, end):
    resources = [{"resourceType": "Patient", "id": str(n), "name": [{"family": "A"}]} for n in range(3)]
    for documents in (
        resources,
        [resources],
        [{"resourceType": "Bundle", "entry": [{"resource": r} for r in resources]}],
    ):
        text = "\n".join(json.dumps(document, indent=indent) for document in documents).replace("\n", end)
        found = [
            fact for raw in split_messages([text.encode("utf-8-sig")], print) for fact in facts(raw, "Demographics")
        ]
        assert [fact.patient for fact in found if not fact.died] == ["FHIR|0", "FHIR|1", "FHIR|2"]


@pytest.mark.parametrize("end", [b"\n", b"\r", b"\r\n"])
def test_one_damaged_line_of_ndjson_costs_only_that_line(end):
    good = json.dumps({"resourceType": "Patient", "id": "1"}).encode()
    for lines in ([good[:20], good, good], [good, good[:20], good], [b"# Exported on Monday", good, good]):
        read = [READ(raw) for raw in split_messages([end.join(lines)], print)]
        assert sum(len(parsed.faults) for parsed in read) == 1
        assert sum(bool(parsed.facts) for parsed in read) == 2


def mutated(raw, rng):
    if raw.startswith(b"{") and rng.random() < 0.8:
        holder = document = json.loads(raw)
        while True:
            key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (holder[key] and isinstance(holder[key], dict | list)) or rng.random() < 0.3:
                holder[key] = rng.choice(
                    [
                        None,
                        "",
                        "x",
                        1,
                        -1.5,
                        True,
                        [],
                        {},
                        [None],
                        ["x"],
                        [{}],
                        {"a": 1},
                        "9" * 400,
                        "0001-01-01",
                        "2026-03",
                    ]
                )
                return json.dumps(document).encode()
            holder = holder[key]
    for _ in range(rng.randint(1, 6)):
        at = rng.randrange(len(raw) + 1)
        raw = (
            raw[:at]
            + rng.choice([b"", b"|", b"^", b"~", b"\\", b"&", b"\r", b"\n", b'""', b"9999", rng.randbytes(2)])
            + raw[at + rng.choice([0, 0, 1, 9]) :]
        )
    return raw


@settings(max_examples=40)
@given(st.integers())
def test_damaged_messages_are_read_or_refused_with_a_cause_and_never_stop_the_engine(seed):
    rng = random.Random(seed)
    damaged = [mutated(raw, rng) for raw in rng.sample(SAMPLES, 150)]
    for raw in damaged:
        parsed = READ(raw)
        assert "reader_error" not in [fault.code for fault in parsed.faults], raw
        entries, _ = entries_of(parsed, START)
        assert [entry for packed in pack_entries(entries) for entry in unpack_entries(packed)] == entries, raw
    assert len(Scored(*damaged, notes=False).of("dead_letter")) == sum(bool(READ(raw).faults) for raw in damaged)


@given(st.sampled_from([b"", b"MSH|^~\\&|", b"{", b"[", b"FHS|^~\\&\r"]), st.binary(max_size=200))
def test_any_bytes_are_answered(start, rest):
    assert "reader_error" not in [fault.code for fault in READ(start + rest).faults]


@pytest.mark.parametrize(
    ("raw", "code", "place"),
    [
        (b"", "not_a_message", "MSH"),
        (b"<Bundle/>", "not_a_message", "XML"),
        (b"[" * 5000, "bad_json", "JSON"),
        (b"MSH|" + b"x" * MESSAGE_BYTES, "too_large", "32 MiB"),
        (P.admit().replace(b"700101", b"7" * 400), "field_too_long", "PID-3"),
        (P.admit().replace(b"700101", b"000000"), "no_patient_id", "PID-3"),
        (P.morse(850, 1), "bad_value", "morse"),
        (P.morse("Quillfeather", 1), "bad_value", "OBX-5"),
        (P.adt("A40", 1), "bad_merge", "MRG"),
        (b'{"type":"transfer","patient":"A|1","id":"1","setting":"Quillfeather"}', "bad_event", "$.setting"),
        (b'{"resourceType":"Encounter","period":{"start":"Quillfeather"}}', "bad_time", "Encounter.period.start"),
        (
            b'{"resourceType":"Bundle","entry":[{"resource":' * 40 + b'{"resourceType":"Flag"}' + b"}]}" * 40,
            "too_deep",
            "32",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_dead_letter_names_the_cause_and_the_place_and_quotes_nothing(raw, code, place):
    letter = dead_letter(READ(raw), raw, "test")
    assert (letter.code, place in letter.reason, "Quillfeather" in letter.reason) == (code, True, False)
    assert raw.startswith(letter.original) and letter.truncated == (letter.original != raw)


@pytest.mark.parametrize(
    ("resource", "element", "coding", "kind"),
    [
        ({"resourceType": "Observation", "valueInteger": 60}, "code", {"code": "59460-6"}, "Observation"),
        ({"resourceType": "Observation"}, "code", {"code": "1912002"}, "FallReport"),
        ({"resourceType": "Condition"}, "code", {"code": "G20"}, "Diagnosis"),
        ({"resourceType": "MedicationRequest"}, "medicationCodeableConcept", {"display": "lorazepam"}, "Medication"),
        ({"resourceType": "DiagnosticReport", "conclusion": "Normal."}, "code", {"code": "CT"}, "Note"),
    ],
)
@pytest.mark.slow
def test_a_concept_with_very_many_codings_is_read_and_not_kept(resource, element, coding, kind):
    def message(n):
        codings = [*({"code": f"x{n}.{m}", "system": "s" * 200} for m in range(500)), coding]
        return resource | SUBJECT | {"issued": START.isoformat(), "status": "final", element: {"coding": codings}}

    assert facts(message(0), kind)
    tracemalloc.start()
    for n in range(1, 9):
        facts(message(n), kind)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 2 * len(json.dumps(message(0)))


@pytest.mark.parametrize(
    "raw",
    [
        P.message("SIU^S12", 0),
        P.message("VXU^V04", 0, "RXA|0|1|2026||X^lorazepam"),
        b'{"resourceType":"Coverage"}',
        P.morse(85, 1).replace(b"|PAS|", b"|FALLWATCH|"),
    ],
)
def test_an_unused_type_and_our_own_score_are_skipped(raw):
    parsed = READ(raw)
    assert (parsed.facts, parsed.faults, len(parsed.skipped)) == ([], [], 1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026", "2026-01-01T05:00"),
        ("20260702", "2026-07-02T04:00"),
        ("20260702083015.1234+0530", "2026-07-02T03:00"),
        ("202607022400", "2026-07-03T04:00"),
        ("2026-07-02T08:30:00Z", "2026-07-02T08:30"),
        ("20260230", None),
        ("02/03/2026", None),
        ("99991231", None),
    ],
)
def test_times(text, expected):
    time = parse_time(text, ZoneInfo("America/New_York"))
    assert (time and f"{time:%Y-%m-%dT%H:%M}") == expected


def test_a_segment_that_is_broken_after_its_name_is_not_read_with_its_fields_out_of_place():
    parsed = READ(P.admit().replace(b"\rPID|", b"\rPID\r"))
    assert (parsed.facts, [fault.code for fault in parsed.faults]) == ([], ["no_patient_id"])


def test_a_time_from_before_the_clocks_changed_is_read_in_the_sites_zone_and_not_the_headers_offset():
    zone = sender_zone("202603100800-0400", ZoneInfo("America/New_York"))
    assert parse_time("202603020800", zone).astimezone(UTC).hour == 13


@pytest.mark.parametrize(
    ("kind", "value", "unit", "expected"),
    [("NM", "24.5", "s", 24.5), ("ST", "24,5 sec", "", 24.5), ("SN", ">^30", "s", 30), ("NM", "0.5", "min", 30)],
)
def test_values_as_they_are_typed(kind, value, unit, expected):
    (fact,) = facts(P.message("ORU^R01", 0, "OBR|1", f"OBX|1|{kind}|89423-8||{value}|{unit}|||||F"), "Observation")
    assert fact.value == expected


def attachment(media_type, text):
    content = {"attachment": {"contentType": media_type, "data": base64.b64encode(text).decode()}}
    return {"resourceType": "DocumentReference", "id": "d", "status": "current", "content": [content], **SUBJECT}


@pytest.mark.parametrize(
    "message",
    [
        attachment("text/plain; charset=windows-1252", "She fell & cried at 37°.".encode("cp1252")),
        attachment(
            "text/html",
            b"<!DOCTYPE html><!-- x --><style>p{}</style><p class=a>She <b>fell</b> &amp; cried at 37&deg;.</p>",
        ),
        attachment("application/rtf", rb"{\rtf1\ansi{\fonttbl{\f0 Arial;}}She fell & cried at 37\'b0.}"),
        P.note(r"{\E\rtf1\E\ansi She fell & cried at 37\E\'b0.}", 0),
        P.note(r"{\rtf1\ansi She fell & cried at 37\'b0.}", 0),
        P.note(r"She \H\fell\N\ \T\ cried at 37\XC2B0\.", 0),
        P.message("ORU^R01", 0, "OBR|1||R1|PN", "OBX|1|TX|N||She fell & cried at 37°.||||||F"),
    ],
)
def test_a_note_has_the_same_text_however_it_is_packed(message):
    assert [note.text for note in facts(message, "Note")] == ["She fell & cried at 37°."]


def test_a_questionnaire_response_gives_its_nested_answers():
    points = {"extension": [{"url": "http://hl7.org/fhir/StructureDefinition/ordinalValue", "valueDecimal": 20}]}
    items = [
        {"linkId": "/59460-6", "answer": [{"valueInteger": 55}]},
        {"linkId": "59458-0", "answer": [{"valueCoding": points}]},
    ]
    response = {"resourceType": "QuestionnaireResponse", "id": "q", "item": [{"linkId": "g", "item": items}], **SUBJECT}
    assert {fact.measure: fact.value for fact in facts(response, "Observation")} == {"morse": 55, "morse_gait": 20}


@pytest.mark.parametrize(
    "drug",
    [
        {"medicationCodeableConcept": {"coding": [{"system": "http://www.whocc.no/atc", "code": "N05BA06"}]}},
        {
            "medicationCodeableConcept": {
                "coding": [{"system": "http://www.nlm.nih.gov/research/umls/rxnorm", "code": "197901"}]
            }
        },
        {"medicationCodeableConcept": {"text": "LORazepam 1 mg"}},
        {"medicationReference": {"reference": "Medication/1", "display": "Ativan"}},
        {
            "medicationReference": {"reference": "#m"},
            "contained": [{"resourceType": "Medication", "id": "m", "code": {"text": "diazepam"}}],
        },
    ],
)
def test_a_benzodiazepine_is_known_by_code_name_or_reference(drug):
    (order,) = facts(
        {"resourceType": "MedicationRequest", "id": "m", "status": "active", **SUBJECT, **drug}, "Medication"
    )
    assert order.classes == ("benzodiazepine",)


def test_resources_that_come_before_their_patient_are_held_and_then_count():
    subject = {"subject": {"reference": "Patient/x"}}
    encounter = {
        "resourceType": "Encounter",
        "id": "e",
        "status": "in-progress",
        "class": {"code": "IMP"},
        "period": {"start": START.isoformat()},
        **subject,
    }
    patient = {
        "resourceType": "Patient",
        "id": "x",
        "identifier": [{"system": "urn:mrn", "value": "1"}],
        "birthDate": "1938",
    }
    assert Scored(encounter).records == []
    assert [(risk["patient"], risk["age"]) for risk in Scored(encounter, patient).records] == [("urn:mrn|1", 87)]


def test_a_patient_replaced_by_another_is_merged_into_it():
    old, new = (
        {"resourceType": "Patient", "id": mrn, "identifier": [{"system": "ELM", "value": mrn}]} for mrn in (P.mrn, "9")
    )
    old["link"] = [{"type": "replaced-by", "other": {"reference": "Patient/9"}}]
    for order in ((old, new), (new, old)):
        assert Scored(P.admit(), *order).risk["patient"] == "ELM|9"


def test_a_site_can_publish_events_as_json():
    shared = {"patient": "ELM|1", "stay": "V1", "at": "2026-03-02T08:00:00-05:00", "known_at": "2026-03-02T13:00:00Z"}
    events = [
        {"type": "demographics", "id": "p", "birth_date": "1938-01-01"},
        {"type": "admission", "id": "a", "ward": "4W"},
        {"type": "medication", "id": "m", "drug": "lorazepam"},
        {"type": "diagnosis", "id": "d", "code": "F05"},
        {"type": "observation", "id": "o", "measure": "morse", "value": 85},
    ]
    risk = Scored(*(shared | event for event in events)).risk
    assert (risk["admitted_at"], risk["criteria"]) == (
        "2026-03-02T13:00:00Z",
        ["scale_high", "delirium", "new_sedative+age_80"],
    )
