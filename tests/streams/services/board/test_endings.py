"""Stays that end in a death, or go on under another number."""

import pytest

from tests import resources
from tests.messages import Patient, Scored
from tests.streams.services.board.served import page_of

ANN = Patient()


def with_pid(message, died_at="", flag="Y"):
    return message.replace(b"|19410314|F", f"|19410314|F{'|' * 21}{died_at}|{flag}".encode())


@pytest.mark.parametrize(
    ("messages", "word"),
    [
        ([ANN.adt("A03", 5, f36="20")], "died"),
        ([ANN.adt("A03", 5, f36="7^Expired")], "died"),
        ([with_pid(ANN.adt("A08", 5), ANN.stamp(4))], "died"),
        ([ANN.discharge(4), with_pid(ANN.adt("A08", 5, f45=ANN.stamp(4)))], "died"),
        ([ANN.discharge(4), ANN.adt("A08", 5, f36="20", f45=ANN.stamp(4))], "died"),
        ([ANN.adt("A03", 5, f36="01")], "discharged"),
        ([ANN.adt("A03", 3, f36="01"), with_pid(ANN.adt("A31", 5), ANN.stamp(4))], "discharged"),
        ([ANN.adt("A03", 3, f36="20"), ANN.adt("A13", 4), ANN.discharge(5)], "discharged"),
    ],
)
def test_a_death_is_told_as_a_death(board, messages, word):
    board.play(ANN.admit(), *messages, until=6)
    assert board.fetch("/wards/4W/handover").part("left").endswith(f"({word})")
    assert f"{word.capitalize()} Mon 2 Mar" in board.fetch(page_of(ANN)).text


@pytest.mark.parametrize(("code", "died"), [("exp", True), ("home", None)])
def test_an_encounters_disposition_may_be_a_death(code, died):
    period = {"start": ANN.time(0).isoformat(), "end": ANN.time(5).isoformat()}
    ending = {"dischargeDisposition": resources.coded(code)}
    ended = resources.encounter() | {"status": "finished", "period": period, "hospitalization": ending}
    assert Scored(resources.patient(), ended).risk.get("died") is died


RENUMBERED, MERGED, BOTH = Patient(visit="V2"), Patient("700202"), Patient("700202", visit="V2")


@pytest.mark.parametrize(
    ("messages", "now"),
    [
        ([RENUMBERED.adt("A50", 2, "MRG|||||V1")], RENUMBERED),
        ([ANN.merge_into(MERGED, 2)], MERGED),
        ([MERGED.adt("A45", 2, "MRG|700101^^^ELM^MR||||V1")], MERGED),
        ([RENUMBERED.adt("A50", 2, "MRG|||||V1"), RENUMBERED.merge_into(BOTH, 3)], BOTH),
        ([BOTH.adt("A40", 2, "MRG|700101^^^ELM^MR||||V1")], BOTH),
        ([BOTH.adt("A45", 2, "MRG|700101^^^ELM^MR||||V1")], BOTH),
    ],
)
def test_an_old_link_and_an_old_form_go_to_the_stay_that_it_became(ward, messages, now):
    ward.feed(ANN.admit(), ANN.morse(20, 1), *messages, until=4)
    page = ward.board.fetch(page_of(ANN))
    assert f"Record {now.mrn}" in page.part("who") and f"Stay {now.visit}" in page.text and page.part("moved")
    assert ward.board.fetch(f"{page_of(ANN)}/concern", {}).status == 303
    assert "High" in ward.board.fetch(page_of(now)).part("band")
    assert "Admitted" in (sheet := ward.board.fetch("/wards/4W/handover").rows[0]) and "Moderate to high" in sheet


def test_an_ended_stay_leads_to_the_readmission(board):
    board.play(ANN.admit(), ANN.discharge(2), until=3)
    assert "current stay" not in board.fetch(page_of(ANN)).text
    board.play(ANN.admit(), ANN.discharge(2), RENUMBERED.admit(4), until=5)
    assert f'id="readmitted" href="{page_of(RENUMBERED)}"' in board.fetch(page_of(ANN)).body
