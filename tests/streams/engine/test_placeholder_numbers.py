"""Two people are never joined by what was typed to fill a field."""

import pytest

from schemas.settings.site import Site
from tests.messages import Patient, Scored, latest
from tests.resources import coded, encounter, patient

FILLERS = ["123456789", "999999999", "9999", "111-11-1111", "987654321", "TEMP", "new", "TBD", "PENDING", "ausstehend"]


def in_bed(*messages, **options):
    risks = latest(Scored(*messages, **options).of("risk"), "patient", "stay").values()
    return sorted(risk["patient"].partition("|")[2] for risk in risks if risk["status"] == "admitted")


def admitted(*numbers, visit):
    return Patient(mrn="^^^ELM^MR~".join(numbers), visit=visit).admit()


@pytest.mark.parametrize("filler", FILLERS)
def test_a_second_record_number_that_is_a_placeholder_joins_no_one(filler):
    assert in_bed(admitted("700101", filler, visit="V1"), admitted(filler, "700102", visit="V2")) == [
        "700101",
        "700102",
    ]
    resources = []
    for own in ("700101", "700102"):
        numbers = [{"type": coded("MR"), "system": "urn:elm", "value": value} for value in (own, filler)]
        resources += [
            patient(id=own, identifier=numbers),
            encounter(own) | {"subject": {"reference": f"Patient/{own}"}},
        ]
    assert in_bed(*resources) == ["700101", "700102"]


def test_a_site_lists_its_own_placeholders_and_real_numbers_still_link():
    messages = admitted("700101", "600042", visit="V1"), admitted("700102", "600042", visit="V2")
    assert in_bed(*messages, site=Site(identity={"placeholders": ["600042"]})) == ["700101", "700102"]
    linked = Scored(admitted("700101", "800042", visit="V1"), Patient(mrn="800042").morse(95, 1))
    assert linked.risk["scales"]["morse"] == 95


LISTING = Site(identity={"placeholders": ["600042"], "authorities": ["ELM"]})


@pytest.mark.parametrize(
    ("message", "site", "is_placeholder"),
    [
        *((admitted(filler, visit="V1"), None, True) for filler in ("TEMP", "PENDING", "UNKNOWN", "999999")),
        (admitted("600042", visit="V1"), LISTING, True),
        (admitted("4417^^^SSA^SS~UNKNOWN", visit="V1"), None, True),
        (patient(identifier=[{"type": coded("MR"), "system": "ELM", "value": "600042"}]), LISTING, True),
        (admitted("", visit="V1"), None, False),
        (admitted("700101", visit="V1").replace(b"^ELM^", b"^OAK^"), LISTING, False),
    ],
)
def test_a_placeholder_alone_is_a_dead_letter_that_says_so(message, site, is_placeholder):
    [letter] = Scored(message, site=site).of("dead_letter")
    assert letter["code"] == "no_patient_id" and "600042" not in letter["reason"]
    assert ("is a placeholder" in letter["reason"] and "number of their own" in letter["reason"]) == is_placeholder
