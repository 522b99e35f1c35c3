"""The falls that reviewers confirmed are outcomes, however they reach training, and each counts once."""

import pytest
from msgspec.structs import replace

from models.bundle import Bundle
from schemas.errors import UserError
from schemas.records.events import FallCorrection, Finding, Mention, Note, Verdict
from schemas.records.outputs import Fall, to_json
from schemas.settings.site import Site
from schemas.write.sheets import save
from streams.engine.state import Facts
from streams.feeds.files import received_in_order
from streams.offline.replay import Replay
from streams.offline.training.history import replay_history
from streams.services.board.returns.scope import Scope
from streams.services.board.returns.sources import history_of
from streams.services.board.returns.workbook import Returns
from tests.messages import Patient, segment
from tests.streams.offline.training.test_history import written

ANN, NAMESAKE = Patient(), Patient(visit="V7")
SITE = Site(timezone="America/New_York")
FEED = [ANN.admit(), ANN.report_fall(61, sent=90), ANN.discharge(200)]
FEED += [message.replace(b"ELM^", b"OAK^") for message in (NAMESAKE.admit(210), NAMESAKE.discharge(300))]


class Live:
    """An engine that has read the feed, and whose notes and reviewers a test plays."""

    def __init__(self, folder, feed):
        self.replay, self.outputs, self.entered = Replay(SITE, Bundle(), notes=False), [], []
        self._later = list(received_in_order(written(folder, feed), SITE, print))

    def until(self, hours):
        due = [self._later.pop(0) for one in list(self._later) if one.at <= ANN.time(hours)]
        self.outputs += [one for batch in self.replay.run(due, ANN.time(hours)) for one in batch]

    def take(self, hours, *facts):
        self.until(hours)
        self.replay._apply([Facts(ANN.key, ANN.time(hours), list(facts))])
        self.until(hours)
        return [one for one in self.outputs if type(one) is Fall][-1]

    def note(self, hours, words):
        """The note is written half an hour after the fall that it gives the time of."""
        own, span = about(hours + 0.5, f"D{hours}") | {"digest": "d"}, (ANN.time(hours), ANN.time(hours))
        finding = Finding(**own, note=own["id"], model="m", mentions=(Mention(words, 0.9, True, span),))
        return self.take(hours + 0.5, finding, Note(**own))

    def enter(self, hours, kind, fall, **fields):
        self.entered.append(entry := kind(**about(hours, fall.fall), accounts=fall.accounts, **fields))
        self.take(hours, entry)


def about(hours, name):
    return {"patient": ANN.key, "stay": ANN.visit, "id": name, "at": ANN.time(hours), "known_at": ANN.time(hours)}


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    """Falls at 20 and 140 hours are confirmed, and one at 60 is later reported. Three others do not stand."""
    live = Live(tmp_path_factory.mktemp("live"), FEED)
    live.enter(22, Verdict, live.note(20, "Found on the bathroom floor."), confirmed=True)
    live.enter(42, Verdict, live.note(40, "Slid from the commode."), confirmed=False)
    live.enter(62, Verdict, live.note(60, "Tripped in the corridor."), confirmed=True)
    live.enter(102, Verdict, undone := live.note(100, "Rolled out of bed."), confirmed=True)
    live.enter(103, Verdict, undone, confirmed=True, withdrawn=True)
    live.note(120, "Lost her balance by the window.")
    live.enter(152, Verdict, mistimed := live.note(150, "Toppled off the chair."), confirmed=True)
    live.entered.append(
        FallCorrection(**about(153, "C"), fall=mistimed.fall, accounts=mistimed.accounts, fell_at=ANN.time(140))
    )
    live.take(153, replace(live.entered[-1], harm="major"))
    live.until(300)
    return live


def export(live, file):
    with history_of([live.outputs], SITE) as history:
        save([Returns(history, ANN.time(300), SITE, Scope()).falls_sheet()], file)


def falls_in(folder, messages, *more):
    told = []
    rows = replay_history([*written(folder, messages), *more], SITE, warn=told.append).rows
    assert not rows.feature("falls")[rows["stop"] <= 20].any()
    return rows["stop"][rows["ends_in_fall"]].tolist(), " ".join(told)


@pytest.fixture(autouse=True)
def one_core(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


@pytest.mark.parametrize("given", ["entries", "records", "csv", "xlsx", "entries records csv", "bare records"])
def test_confirmed_falls_count_once_and_others_do_not(given, live, tmp_path):
    lines = live.entered if "entries" in given else []
    if "bare" in given:  # as the first release's board wrote them
        lines = [replace(one, accounts=()) for one in live.entered if type(one) is Verdict]
    if "records" in given:
        lines = [*lines, *live.outputs]
    (feed := tmp_path / "feed").mkdir()
    if "csv" in given:
        export(live, feed / "falls.csv")
    if "xlsx" in given:
        export(live, tmp_path / "falls.xlsx")
    falls, told = falls_in(feed, [*FEED, *map(to_json, lines)], *tmp_path.glob("*.xlsx"))
    assert falls == [20, 61, 140]
    assert "which count as falls: 2." in told and "do not count" not in told and "not in this" not in told


def test_a_verdict_that_does_not_say_when_its_fall_was_is_owned_up_to(live, tmp_path):
    falls, told = falls_in(tmp_path, [*FEED, to_json(replace(live.entered[0], accounts=()))])
    assert falls == [61] and "do not say when their fall was, and so do not count: 1." in told


def test_an_export_of_other_stays_or_with_spoilt_dates_is_not_passed_over(live, tmp_path):
    export(live, file := tmp_path / "falls.csv")
    assert "not in this history: 3." in falls_in(tmp_path, FEED[3:])[1]
    file.write_bytes(file.read_bytes().replace(b"2026-03-02,", b"02/03/2026,"))
    with pytest.raises(UserError, match=r"falls\.csv, row 2: a date"):
        falls_in(tmp_path, FEED)


@pytest.mark.parametrize("given", ["entries", "records"])
def test_a_fall_that_only_coding_tells_of_counts_once_it_has_a_time(given, tmp_path):
    coding = segment("DG1", f1=1, f3="W19.XXXA^Fall^I10", f6="F", f26="N")
    live = Live(tmp_path, feed := [ANN.admit(), ANN.discharge(200), ANN.adt("A08", 210, coding)])

    def counted():
        lines = live.entered if given == "entries" else live.outputs
        return falls_in(tmp_path, [*feed, *map(to_json, lines)])

    live.until(220)
    live.enter(221, Verdict, coded := [one for one in live.outputs if type(one) is Fall][-1], confirmed=True)
    falls, told = counted()
    assert falls == [] and "have no time, and so do not count: 1." in told
    live.entered.append(
        FallCorrection(**about(222, "C"), fall=coded.fall, accounts=coded.accounts, fell_at=ANN.time(33))
    )
    live.take(222, live.entered[-1])
    assert counted()[0] == [33]
