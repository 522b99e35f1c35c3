import json
import re

import pytest

from schemas.records.outputs import to_json
from schemas.settings.site import Site
from streams.services.board.store import Published
from tests import resources
from tests.messages import Patient, Scored
from tests.streams.services.board.served import Served, page_of, text_of

ANN, ZOE, JAN, LI, OLD = (Patient(mrn) for mrn in ("000700101", "700202", "A-0031", "910700", "550123"))
NAMES = {
    ANN: "O'Brien-Núñez^Ann^Marie",
    ZOE: "Müller^Zoë",
    JAN: "van der Berg&van der&Berg^Łukasz",
    LI: "李^小龙",
    OLD: "Doe^Jane",
}


def named(name, message):
    """The message says that it is in UTF-8."""
    return message.replace(b"Quillfeather^Odile", name.encode()).replace(b"|2.5.1", b"|2.5.1||||||UNICODE UTF-8")


def search(board, typed, **options):
    return board.fetch(board.fetch("/find", {"q": typed}, **options).headers["Location"], **options)


def links(reply):
    return re.findall(r'<a class="card" href="(/stays/\w+)"', reply.body)


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    board = Served(tmp_path_factory.mktemp("board"), Site(stale_hours=8000))
    beds = {ANN: "4W^10^A", ZOE: "4W^2", JAN: "5E^010^B", LI: "4W^9^B"}
    admissions = [named(NAMES[one], one.admit(f3=bed)) for one, bed in beds.items()]
    board.play(
        *admissions,
        named(NAMES[OLD], OLD.adt("A28", 1, f2="N", f19="")),
        named(NAMES[ZOE], OLD.merge_into(ZOE, 2)),
        until=3,
    )
    yield board
    board.close()


@pytest.mark.parametrize(
    ("patients", "searches"),
    [
        ([ANN], ["obrien", "O\u2019BRIEN", "nunez ann", "O'Brien-Núñez, Ann", "ann marie", "brie", "nunez, a"]),
        ([ZOE], ["muller", "MUELLER", "Mu\u0308ller, Zoe", "zo"]),
        ([JAN], ["berg", "vanderberg", "lukasz van der berg"]),
        ([LI], ["李", "李小龙", "龙"]),
        ([ANN], ["700101", "0000700101", "700-101", "ELM|000700101", "MRN 700101", "0101", "ann 700101"]),
        ([JAN], ["a31", "A-0031"]),
        ([ZOE], ["550123", "0550123"]),
        ([ANN], ["10A", "10-a", "4W 10", "4w10a", "bed 10 A"]),
        ([ANN, JAN], ["10", "bed 010"]),
        ([ANN, ZOE, LI], ["700", "4w"]),
        ([], ["doe", "ann muller", "%", "_", "0", "", "'", "<script>", "5E 2", "\x00"]),
    ],
)
def test_a_patient_is_found_however_the_name_number_or_bed_is_typed(hospital, patients, searches):
    found = {typed: set(links(search(hospital, typed))) for typed in searches}
    assert found == {typed: set(map(page_of, patients)) for typed in searches}


def test_a_match_on_a_former_number_says_so(hospital):
    assert "Record 700202 Also known by record 550123" in search(hospital, "550123").text


def test_what_was_typed_is_in_no_address_title_or_audit_line(hospital):
    address = hospital.fetch("/find", {"q": "muller"}).headers["Location"]
    assert re.fullmatch(r"/find/[0-9a-f]{16}", address)
    assert "<title>Find a patient · Fallwatch</title>" in hospital.fetch(address).body
    assert {"action": "view_search", "patients": [ZOE.key]} in [
        {key: line.get(key) for key in ("action", "patients")} for line in hospital.audited
    ]
    assert "muller" not in hospital.audit_file.read_text()
    assert hospital.fetch("/find", {"q": "x" * 101}).status == 400


def test_two_identifiers_are_on_the_patients_page_and_the_handover_and_no_name_is_on_the_wall(hospital):
    who = "Müller, Zoë Born 14 Mar 1941 Record 700202"
    assert hospital.fetch(page_of(ZOE)).part("who") == who
    assert who in hospital.fetch("/wards/4W/handover").text
    for path in ("/", "/wards/4W", "/wards/4W?order=bed"):
        assert not re.search("Müller|Zoë|1941", hospital.fetch(path).body)


@pytest.mark.parametrize("path", ["/wards/4W", "/wards/4W/handover"])
def test_a_ward_is_ordered_by_bed_as_a_person_would_count(hospital, path):
    assert [row.split()[0] for row in hospital.fetch(f"{path}?order=bed").rows] == ["2", "9-B", "10-A"]


def test_a_patient_who_has_left_is_found_once_and_after_those_in_beds(board):
    first, second, other = Patient(visit="V1"), Patient(visit="V2"), Patient("700202")
    board.play(first.admit(), first.discharge(5), second.admit(30), second.discharge(40), other.admit(), until=50)
    assert links(search(board, "quill")) == [page_of(other), page_of(second)]
    board.now = first.time(24 * 33)
    assert links(search(board, "quill")) == [page_of(other)]


def test_a_fhir_patients_name_may_be_only_text(board):
    board.show(Scored(resources.patient(name=[{"text": "Siobhán Ní Dhuibhir"}]), resources.encounter()))
    assert "Siobhán Ní Dhuibhir" in text_of(search(board, "siobhan").body)


def test_a_name_that_is_read_after_its_erasure_is_not_kept(board):
    name = Published("names", 0, 0, 100, to_json({"patient": ANN.key, "name": "Vanishing"}))
    board.store.take([name])
    assert board.history.names(ANN.key).name == "Vanishing"
    board.store.take([Published("risk", 0, 0, 200, None, ANN.key.encode())])
    board.store.take([name])
    assert not any(b"anishing" in file.read_bytes() for file in board.file.parent.glob("*.sqlite*"))


def test_no_public_record_holds_a_name():
    records = Scored(ANN.admit(), ANN.report_fall(1), ANN.discharge(2)).records
    assert {record["type"] for record in records} == {"risk", "fall", "alert"}
    assert "Quillfeather" not in json.dumps(records)
