import gzip

import pytest

from schemas.errors import UserError
from schemas.settings.site import Site
from streams.feeds import ahead
from streams.feeds.tally import Tally
from tests.faulty import FAULTS
from tests.messages import Patient


def read(paths):
    tally = Tally()
    messages = list(ahead.read_ahead(paths, Site(), print, tally))
    seen = [(one.at, one.parsed.facts, [(f.code, str(f), one.source) for f in one.parsed.faults]) for one in messages]
    return seen, tally.lines()


def test_a_process_of_its_own_reads_the_same_facts_faults_and_counts(tmp_path, monkeypatch):
    (tmp_path / "broken.hl7").write_bytes(Patient().morse(999, 1))
    alone = read([FAULTS, tmp_path])
    monkeypatch.setattr(ahead, "WORTH_A_PROCESS_BYTES", 0)
    assert read([FAULTS, tmp_path]) == alone
    assert any(faults for _, _, faults in alone[0])


def test_a_file_that_breaks_off_is_an_error_and_not_a_short_result(tmp_path, monkeypatch):
    monkeypatch.setattr(ahead, "WORTH_A_PROCESS_BYTES", 0)
    (file := tmp_path / "feed.hl7.gz").write_bytes(gzip.compress(Patient().admit())[:-12])
    with pytest.raises(UserError, match=r"feed\.hl7\.gz cannot be read"):
        read([file])


def test_files_that_are_not_read_do_not_earn_a_process(tmp_path, monkeypatch):
    (tmp_path / "feed.hl7").write_bytes(Patient().admit())
    for name in ("manual.pdf", ".hidden"):
        (tmp_path / name).write_bytes(bytes(ahead.WORTH_A_PROCESS_BYTES))
    monkeypatch.delattr(ahead.multiprocessing, "Process")
    assert read([tmp_path])[0]
