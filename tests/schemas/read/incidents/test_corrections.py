"""A correction stands whether the exports are published apart or read together, and however Kafka interleaves them."""

import os
from datetime import timedelta
from itertools import permutations

import pytest

from schemas.settings.site import Site
from streams.feeds.files import sources_in
from tests.messages import Patient, Scored

SITE = Site(incidents={"authority": "ELM"})
ODILE = Patient()
HEADER = "Ref,MRN,Incident date,Category,Harm,Status"
MINOR, REJECTED = "1,700101,2026-03-04 14:00,Fall,Minor,Open", "1,700101,2026-03-04 14:00,Fall,Minor,Rejected"
DEATH, EARLIER = MINOR.replace("Minor", "Death"), MINOR.replace("03-04", "03-03")
OTHER = Patient("700102", visit="V2")
MOVED = MINOR.replace(ODILE.mrn, OTHER.mrn)
NEWEST = "9,700109,2026-03-09 10:00,Fall,Minor,Open"


@pytest.fixture
def files(tmp_path):
    def write(exports, header=HEADER):
        for n, rows in enumerate(exports):
            (tmp_path / f"{9 - n}.csv").write_text("\n".join([header, *rows]))
        return [tmp_path / f"{9 - n}.csv" for n in range(len(exports))]

    return write


def published(*files, site=SITE):
    return [raw for source in sources_in(files, site, lambda _: None) for raw, _ in source]


def apart(files):
    return [raw for file in files for raw in published(file)]


def falls(messages):
    """Odile's, which must not depend on the order of delivery."""
    forwards, backwards = (
        [(fall["at"][5:10], fall["harm"]) for fall in Scored(ODILE.admit(), *some, site=SITE).falls if fall["stay"]]
        for some in (messages, messages[::-1])
    )
    assert forwards == backwards
    return forwards


CORRECTIONS = [
    ([[MINOR], [DEATH]], [("03-04", "death")]),
    ([[DEATH], [MINOR]], [("03-04", "minor")]),
    ([[MINOR], [DEATH], [MINOR]], [("03-04", "minor")]),
    ([[MINOR], [REJECTED]], []),
    ([[MINOR], [REJECTED], [MINOR]], [("03-04", "minor")]),
    ([[MINOR, NEWEST], [EARLIER, NEWEST]], [("03-03", "minor")]),
    ([[MINOR], [EARLIER]], [("03-03", "minor")]),
]
NEWEST_REMOVED = [([[MINOR, NEWEST], [DEATH]], [("03-04", "death")])]


@pytest.mark.parametrize(("exports", "expected"), CORRECTIONS + NEWEST_REMOVED)
def test_with_no_time_of_change_the_later_publication_stands(files, exports, expected):
    assert falls(apart(files(exports))) == expected


@pytest.mark.parametrize(("exports", "expected"), CORRECTIONS)
def test_with_no_time_of_change_the_export_named_later_stands(files, exports, expected):
    assert falls(published(*files(exports))) == expected


@pytest.mark.parametrize(("exports", "expected"), CORRECTIONS + NEWEST_REMOVED)
def test_with_the_same_time_of_change_the_later_stands(files, exports, expected):
    written = files([[f"{row},2026-03-10" for row in rows] for rows in exports], f"{HEADER},Last modified")
    assert falls(apart(written)) == falls(published(*written)) == expected


def test_read_together_the_export_with_newer_incidents_stands_and_a_warning_names_the_rows(files):
    """A folder of week9.csv and week10.csv names the newer first."""
    written, said = files([[DEATH, NEWEST], [MINOR]]), []
    sources_in(written, SITE, said.append)
    assert falls(published(*written)) == [("03-04", "death")]
    assert any(line.startswith(f"{written[0]}: row 2 taken to correct another export") for line in said)


@pytest.mark.parametrize(("exports", "expected"), CORRECTIONS + NEWEST_REMOVED)
def test_an_old_export_that_is_published_again_alone_undoes_nothing(files, clock, exports, expected):
    written = files(exports)
    for days_ago, file in enumerate(reversed(written), 1):
        os.utime(file, (saved := (clock.at - timedelta(days=days_ago)).timestamp(), saved))
    assert falls(apart([*written, *written[:-1]])) == expected


def test_read_together_the_export_that_was_saved_later_stands_though_its_newest_row_is_gone(files, clock):
    written, said = files(NEWEST_REMOVED[0][0]), []
    for days_ago, file in enumerate(reversed(written), 1):
        os.utime(file, (saved := (clock.at - timedelta(days=days_ago)).timestamp(), saved))
    assert falls(published(*written)) == falls(published(*written[::-1])) == [("03-04", "death")]
    sources_in(written, SITE, said.append)
    assert any(line.startswith(f"{written[1]}: row 2 taken to correct another export") for line in said)


@pytest.mark.parametrize(
    ("exports", "fallers"),
    [
        ([[MINOR], [MOVED]], [OTHER.key]),
        ([[MINOR], [MOVED], [MINOR]], [ODILE.key]),
        ([[MINOR], [MOVED.replace("Open", "Rejected")]], []),
        ([[MINOR], [REJECTED.replace(ODILE.mrn, "")]], []),
    ],
)
def test_a_corrected_record_number_that_is_published_alone_takes_the_fall_with_it(files, exports, fallers):
    for messages in permutations(raw for raw in apart(files(exports)) if b"fall_report" in raw):
        scored = Scored(ODILE.admit(), OTHER.admit(), *messages, site=SITE)
        assert [fall["patient"] for fall in scored.falls] == fallers


def test_two_authorities_may_use_the_same_id(files):
    first, second = files([[MINOR], [MOVED]])
    messages = published(first) + published(second, site=Site(incidents={"authority": "OAK"}))
    assert falls(messages) == [("03-04", "minor")]


def test_a_rows_own_time_of_change_outranks_publication_and_other_rows(files):
    exports = [[f"{MINOR},2026-03-04 15:00", f"{NEWEST},2026-03-09 11:00"], [f"{DEATH},2026-03-05 08:00"]]
    written = files(exports, f"{HEADER},Last modified")
    assert falls(apart(written[::-1])) == falls(published(*written)) == [("03-04", "death")]


def test_a_time_of_change_in_the_future_does_not_freeze_a_report(files, clock):
    first, second = files([[f"{MINOR},2062-03-04 15:00"], [f"{DEATH},2026-04-02 08:00"]], f"{HEADER},Last modified")
    messages = published(first)
    clock.at = clock.at.replace(day=3)
    assert falls(messages + published(second)) == [("03-04", "death")]


def test_a_stated_completeness_does_not_outrank_a_later_publication(files):
    first, second = files([[MINOR], [DEATH]])
    site = Site(incidents={"authority": "ELM", "complete_until": "2026-03-20T00:00Z"})
    assert falls(published(first, site=site) + published(second)) == [("03-04", "death")]


def test_the_same_export_published_after_the_site_file_is_mended_reinstates_its_fall(files):
    [file] = files([[f"{MINOR.replace('Fall', 'STF')},2026-03-10 09:00"]], f"{HEADER},Last modified")
    mended = Site(incidents={"authority": "ELM", "types": {"STF": "fall"}})
    assert falls(published(file)) == []
    assert falls(published(file) + published(file, site=mended)) == [("03-04", "minor")]
