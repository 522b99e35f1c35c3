"""What a fall's record says was true before it."""

from msgspec.structs import replace

from schemas.records.events import Concern, FallCorrection, Finding, Mention, Note, PlanTick
from schemas.records.outputs import to_json
from schemas.settings.site import Site
from tests.messages import Patient, Scored, segment
from tests.streams.services.agents.patients import Log, entries

P = Patient(born="19700101")


def at(hours):
    return P.time(hours).isoformat().replace("+00:00", "Z")


def about(name, hours):
    return {"patient": P.key, "stay": P.visit, "id": name, "at": P.time(hours), "known_at": P.time(hours)}


def dose(drug, hours, sent):
    return P.message("RAS^O17", sent, "ORC|RE|O1", segment("RXA", f3=P.stamp(hours), f5=f"X^{drug}^L", f20="CP"))


def before(*messages, **options):
    (fall,) = Scored(*messages, notes=False, **options).falls
    return fall["before"]


def noted(hours, *facts):
    """The entries of a note that gives no time for its fall, with what the note model would find in it."""
    (entry,) = entries(P.note("Found on the floor.", hours))
    (note,) = (fact for fact in entry.facts if isinstance(fact, Note))
    mention = Mention(evidence="Found on the floor.", probability=0.9, sure=True)
    finding = Finding(**about("F1", hours), note=note.id, digest=note.digest, model="test", mentions=(mention,))
    return [entry, replace(entry, facts=[finding, *facts])]


def last_fall(outputs):
    return [one for one in outputs if type(one).__name__ == "Fall"][-1]


def test_a_scale_and_a_dose_from_before_the_fall_count_when_they_are_charted_after_it():
    start = P.admit(), P.morse(10, 1), P.report_fall(10)
    assert before(*start)["band"] == "low"
    found = before(*start, P.morse(70, 8, sent=12), dose("lorazepam", 9, 13), P.morse(95, 14), P.give("morphine", 15))
    assert (found["band"], found["scales"]["morse"], found["scale_at"]) == ("high", 70, at(8))
    assert (found["drugs"], found["doubt"]) == (["lorazepam"], [])
    assert [(one["detail"], one.get("charted_at")) for one in found["happenings"]] == [
        ("Admitted", None),
        ("Morse 10", None),
        ("Morse 70", at(12)),
        ("Given lorazepam", at(13)),
    ]


def test_what_is_charted_shortly_before_an_untimed_note_is_in_doubt_until_the_time_is_known():
    log = Log()
    log.apply(entries(P.admit(), P.morse(10, 20), P.morse(80, 33), P.give("lorazepam", 33.5)))
    fall = last_fall(log.apply(noted(36)))
    found = fall.before
    assert (found.band, found.bands, found.scales["morse"], found.drugs) == ("low", ("low", "high"), 10, ())
    assert (found.doubt, found.may_also) == (("band", "scale", "factors", "drugs"), ("scale_high", "new_sedative"))
    assert [one.detail for one in found.happenings if one.in_doubt] == ["Morse 80", "Given lorazepam"]
    for hours, band, drugs in ((32, "low", ()), (35, "high", ("lorazepam",))):
        timed = FallCorrection(**about("C", hours + 10), fall=fall.fall, accounts=fall.accounts, fell_at=P.time(hours))
        found = last_fall(log.apply(entries(to_json([timed])))).before
        assert (found.band, found.drugs, found.doubt) == (band, drugs, ())


def test_later_care_does_not_change_the_past_or_send_the_fall_again():
    later = [
        *(P.morse(20, hours) for hours in range(12, 160, 3)),
        *(P.give("lorazepam", hours) for hours in range(160, 500, 24)),
    ]
    start = P.admit(), P.morse(60, 1), P.give("zolpidem", 2), P.report_fall(10)
    scored = Scored(*start, *later, P.diagnose("F05", 501), notes=False)
    assert len(scored.of("fall")) == 1
    found = before(*start, *later, P.result("cam", "Y", 9, sent=502, kind="ST"))
    assert (found["scales"]["morse"], found["drugs"], found["incomplete"]) == (60, ["zolpidem"], False)
    assert "delirium" in found["factors"]


def test_a_report_that_comes_late_finds_the_scale_or_says_that_it_has_gone():
    def late(count):
        scores = (P.morse(20, 12 + n) for n in range(count))
        return before(P.admit(), P.morse(60, 1), *scores, P.report_fall(10, sent=100))

    assert [late(30)[field] for field in ("band", "scale_at", "doubt")] == ["high", at(1), []]
    assert [late(60)[field] for field in ("incomplete", "scale_at", "doubt")] == [True, None, ["band", "scale"]]


def test_a_scale_entered_in_error_no_longer_counts():
    wrong = P.morse(70, 8, order="S2"), P.report_fall(10), P.morse(70, 8, order="S2", sent=12, status="D")
    assert before(P.admit(), P.morse(10, 1), *wrong)["scale_at"] == at(1)


def test_a_stop_or_a_withdrawal_after_the_fall_leaves_what_held_before_it():
    concern = Concern(**about("board/V1", 2))
    withdrawn = replace(concern, **about("board/V1", 11), withdrawn=True)
    found = before(
        *(P.admit(), to_json([concern]), P.order("zolpidem", 3), P.order("morphine", 4, "O2")),
        *(P.order("morphine", 6, "O2", "DC"), P.report_fall(10), to_json([withdrawn])),
        *(P.order("zolpidem", 12, control="DC"), P.morse(10, 9, sent=13)),
    )
    assert (found["band"], found["drugs"]) == ("high", ["zolpidem"])
    assert "Stopped morphine" in [one["detail"] for one in found["happenings"]]


def test_a_diagnosis_counts_from_when_it_was_made_however_often_it_is_sent():
    def listed(hours, *codes, dated=""):
        return P.adt("A08", hours, *(segment("DG1", f1=1, f3=f"{code}^^I10", f5=dated) for code in codes))

    def factors(*messages):
        found = before(P.admit(), *messages, P.report_fall(10, sent=12))
        return found["factors"], found["may_also"]

    assert factors(listed(11, "F05")) == ([], [])
    assert factors(listed(2, "F05"), listed(11, "F05")) == (["delirium"], [])
    assert factors(listed(11, "F05", dated=P.stamp(2))) == (["delirium"], [])
    assert factors(listed(11, "F05", dated="20260302")) == ([], ["delirium"])
    fracture = [listed(hours, "S72.001A", dated=P.stamp(0)) for hours in (1, 11)]
    assert (factors(*fracture), factors(fracture[1])) == ((["recent_fracture"], []), ([], []))


def test_a_diagnosis_counts_until_a_whole_list_leaves_it_off():
    def factors(*later):
        site = Site(diagnosis_lists="replace")
        return before(P.admit(), P.diagnose("F05", 1), *later, P.morse(10, 9, sent=20), site=site)["factors"]

    assert factors(P.diagnose("I10", 5), P.report_fall(10), P.diagnose("I10", 11)) == []
    assert factors(P.diagnose("I10", 11), P.report_fall(10, sent=12)) == ["delirium"]


def test_the_plan_and_the_assessment_are_as_they_stood_and_an_earlier_fall_counts():
    first = PlanTick(**about("T1", 2), item="closer_watch", state="in_place")
    second = PlanTick(**about("T2", 11), item="closer_watch", state="declined", replaces=("T1",))
    messages = P.admit(), P.diagnose("F05", 1), to_json([first]), to_json([second]), P.report_fall(10, sent=12)
    site = Site(mode="assessment")
    one, two = (f["before"] for f in Scored(*messages, P.report_fall(30, "I2"), site=site, notes=False).falls)
    assert (one["band"], one["factors"], one["assessment"]["needed"]) == ("none", ["delirium"], True)
    assert [(tick["item"], tick["state"]) for tick in one["plan"]["ticks"]] == [("closer_watch", "in_place")]
    assert "closer_watch" not in one["plan"]["to_do"]
    assert (two["factors"], two["plan"]["ticks"][0]["state"]) == (["fall_in_stay", "delirium"], "declined")
