"""Times that are typed behind, or given too roughly, and the real history that looks like them."""

import pytest

from tests.messages import Patient, Scored, segment
from tests.resources import at, encounter, morse, patient

P = Patient()
YEAR, FEBRUARY = 365 * 24, 28 * 24
BEHIND = pytest.mark.parametrize("behind", [YEAR, FEBRUARY])


def typed(message, hours, instead):
    """The message with another time in every segment but its MSH."""
    header, rest = message.split(b"\r", 1)
    return header + b"\r" + rest.replace(P.stamp(hours).encode(), instead.encode())


def doubts(scored):
    return [one["kind"] for one in scored.risk["unread"]]


def ordered(hours, start, end=""):
    orc, timing = segment("ORC", f1="NW", f2="O1", f9=P.stamp(hours)), segment("TQ1", f7=start, f8=end)
    return P.message("RDE^O11", hours, orc, segment("RXE", f2="X^zolpidem^L"), timing)


@pytest.mark.parametrize("written", ["20250302150000", "20260202150000", "20260203150000"])
def test_a_scale_that_is_typed_behind_counts_as_of_its_message(written):
    scored = Scored(P.admit(), P.morse(10, 1), typed(P.morse(95, 7), 7, written))
    assert (scored.risk["scales"]["morse"], scored.risk["scale_at"]) == (95, "2026-03-02T15:00:00Z")
    assert doubts(scored) == ["time"]


def test_so_does_one_in_fhir():
    scored = Scored(patient(), encounter(), morse(10, 1), morse(95, 7 - YEAR, "o2", issued=at(7)))
    assert (scored.risk["scales"]["morse"], doubts(scored)) == (95, ["time"])


@BEHIND
def test_so_does_a_dose_or_an_order(behind):
    for message in (
        typed(P.give("zolpidem", 12), 12, P.stamp(12 - behind)),
        ordered(12, P.stamp(12 - behind)),
        ordered(12, P.stamp(12), P.stamp(100 - behind)),
        ordered(12, P.stamp(12 - behind), P.stamp(100 - behind)),
    ):
        scored = Scored(P.admit(), message)
        assert (scored.risk["drugs"], set(doubts(scored))) == (["zolpidem"], {"time"})
        assert "new_sedative" in [factor["name"] for factor in scored.risk["factors"]]


@BEHIND
def test_so_does_a_fall_and_its_later_correction(behind):
    fall = P.report_fall(7 - behind, sent=7)
    scored = Scored(P.admit(), fall, P.report_fall(7 - behind, sent=80, status="C"))
    assert [(fall["stay"], fall["at"]) for fall in scored.falls] == [("V1", "2026-03-02T15:00:00Z")]
    assert ("post_fall", "raised", "notify") in scored.alerts


def test_so_does_a_note():
    note = P.note("Patient found on the floor beside the bed at 14:30 after an unwitnessed fall.", 7)
    scored = Scored(P.admit(), typed(note, 7, P.stamp(7 - YEAR)))
    assert [(fall["stay"], fall["at"][:10]) for fall in scored.falls] == [("V1", "2026-03-02")]
    assert doubts(scored) == ["time"]


EARLIER_STAY = [Patient(visit="V0").admit(-100), Patient(visit="V0").discharge(-80)]


@BEHIND
@pytest.mark.parametrize("earlier", [[], EARLIER_STAY])
def test_a_slip_is_mended_when_its_admission_arrives_after_it(behind, earlier):
    charted = [
        P.morse(10, 1),
        P.morse(95, 2 - behind, sent=2),
        ordered(3, P.stamp(3 - behind), P.stamp(100 - behind)),
        P.report_fall(7 - behind, sent=7),
        P.report_fall(7 - behind, sent=80, status="C"),
    ]
    scored = Scored(*earlier, *charted, P.admit())
    assert (scored.risk["scales"]["morse"], scored.risk["drugs"], set(doubts(scored))) == (95, ["zolpidem"], {"time"})
    assert [(fall["stay"], fall["at"]) for fall in scored.falls] == [("V1", "2026-03-02T15:00:00Z")]
    assert scored.falls[0]["before"]["drugs"] == ["zolpidem"]


def test_so_is_a_note_that_came_before_its_admission():
    note = P.note("Patient found on the floor beside the bed at 14:30 after an unwitnessed fall.", 7)
    scored = Scored(typed(note, 7, P.stamp(7 - YEAR)), P.morse(10, 9), P.admit())
    assert [(fall["stay"], fall["at"][:10]) for fall in scored.falls] == [("V1", "2026-03-02")]


def test_a_fall_of_a_year_ago_that_was_reported_then_stays_where_it_was():
    scored = Scored(Patient(visit="").report_fall(7 - YEAR), P.admit())
    assert (scored.risk["falls"], [fall["at"][:4] for fall in scored.falls], doubts(scored)) == (0, ["2025"], [])


def test_real_history_stays_history():
    scan = P.result("38264-8^Femur T-score^LN", -3, 2 - YEAR, sent=2)
    scored = Scored(P.admit(), P.report_fall(-2000, sent=2), scan, ordered(2, "20250302"))
    assert (scored.risk["falls"], scored.risk["drugs"], doubts(scored)) == (0, ["zolpidem"], [])
    assert "new_sedative" not in [factor["name"] for factor in scored.risk["factors"]]
    assert [fact.at.year for fact in scored.states[P.key].record.chart.observations.values()] == [2025]
    assert Scored(P.admit(), ordered(2, P.stamp(-2000), P.stamp(-300))).risk["drugs"] == []


def test_an_old_scale_that_is_no_slip_does_not_count_and_is_shown():
    scored = Scored(P.admit(), P.morse(10, 1), P.morse(95, -2000, sent=2))
    assert (scored.risk["scales"]["morse"], doubts(scored)) == (10, ["time"])


def test_a_scale_with_only_a_date_is_as_late_as_its_message():
    messages = [P.admit(), P.morse(10, 1), typed(P.morse(95, 7), 7, "20260302")]
    assert Scored(*messages).risk["scales"]["morse"] == 95
    assert Scored(*messages, P.morse(30, 8)).risk["scales"]["morse"] == 30


@pytest.mark.parametrize("sent", [{}, {"issued": at(7)}, {"meta": {"lastUpdated": at(7)}}])
def test_so_is_one_in_fhir(sent):
    messages = [patient(), encounter(), morse(10, 1), morse(95, None, "o2", effectiveDateTime="2026-03-02", **sent)]
    assert Scored(*messages).risk["scales"]["morse"] == 95
    assert Scored(*messages, morse(30, 8, "o3")).risk["scales"]["morse"] == 30


@pytest.mark.parametrize("minutes", [4, 60])
def test_a_fast_device_clock_does_not_hide_the_next_scale(minutes):
    fast = P.morse(10, 1 + minutes / 60, sent=1)
    assert Scored(P.admit(), fast, P.morse(95, 1 + 2 / 60)).risk["scales"]["morse"] == 95
