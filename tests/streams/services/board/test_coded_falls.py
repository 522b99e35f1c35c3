"""A coded fall in the review queue."""

from tests.measure import FALL, HIP
from tests.streams.engine.test_coded_falls import ANN, STAY, billed, dg1
from tests.streams.services.board.reviewed import Reviewed
from tests.streams.services.board.served import page_of
from tests.streams.services.board.test_roles import SECRET, member


def test_a_reviewer_confirms_a_coded_fall_and_gives_it_a_time(ward, board):
    coding = billed(100, dg1(FALL, f4="Fall <b>"), dg1(HIP))
    ward.feed(ANN.admit(), ANN.adt("A02", 24, f3="5E^1^A"), STAY[1], coding, until=101)
    [fall] = ward.falls
    assert f"{FALL} Fall <b>" in board.fetch("/review").part("coded")
    assert ward.post(fall, "verdict", verdict="confirm").status == 303
    assert (ward.statuses, ward.pages) == (["confirmed"], [])
    for path in ("/review", "/falls", f"/falls/{fall['fall']}", page_of(ANN)):
        assert "Time not known (2 Mar to 5 Mar)" in board.fetch(path).text, path
    assert "5 Mar, 08:00" not in board.fetch(f"/falls/{fall['fall']}").text
    assert "2026-03-05T08:00" not in board.fetch(f"/falls/{fall['fall']}").body

    assert ward.post(fall, "correct", at="2026-03-02T21:30", harm="major").status == 303
    [timed] = ward.falls
    assert (timed["at"], timed["between"], timed["ward"], timed["harm"]) == (
        "2026-03-02T21:30:00Z",
        None,
        "4W",
        "major",
    )
    ward.feed(ANN.report_fall(60, sent=102), until=103)
    assert ward.statuses == ["confirmed", "reported"]
    ward.feed(ANN.report_fall(14, "I2", sent=104), until=105)
    assert [(one["status"], one["harm"]) for one in ward.falls] == [("reported", "major"), ("reported", None)]


def test_a_coded_fall_with_no_ward_is_for_the_reviewers_of_each_ward_of_its_stay(serve, tmp_path, monkeypatch):
    (file := tmp_path / "secret").write_text(SECRET)
    roles = [{"groups": [name], "may": ["review"], "wards": [name]} for name in ("4W", "5E", "6N")]
    board = serve(
        board={"user_header": "X-User", "groups_header": "X-Groups", "proxy_secret_file": file, "roles": roles}
    )
    ward = Reviewed(board, monkeypatch)
    ward.feed(ANN.admit(), ANN.adt("A02", 24, f3="5E^1^A"), STAY[1], billed(100, dg1(FALL)), until=101)
    path = f"/falls/{ward.falls[0]['fall']}"
    for name, is_theirs in (("4W", True), ("5E", True), ("6N", False)):
        for listing in ("/review", f"/review?ward={name}", "/falls"):
            assert (path in board.fetch(listing, **member(name)).body) == is_theirs, (name, listing)
        assert ("Review 1" in board.fetch("/", **member(name)).part("nav")) == is_theirs
        assert ("Correct the record" in board.fetch(path, **member(name)).text) == is_theirs
    assert board.fetch(f"{path}/verdict", {"verdict": "dismiss"}, **member("6N")).status == 403
    assert board.fetch(f"{path}/verdict", {"verdict": "dismiss"}, **member("4W")).status == 303
    assert "Restore" in board.fetch("/falls?show=dismissed", **member("5E")).text
