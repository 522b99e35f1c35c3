"""A quick form of benchmarks/faults.py."""

from datetime import UTC, datetime

import pytest

from tests.messages import Patient
from tests.streams.services.agents.chaos import FAULTS, freeze, join_and_leave, kill_broker, trial

LEFT_OUT = (kill_broker, 60), (freeze, "score"), (join_and_leave, "ingest")
"""For time. test_frozen.py freezes score workers at the worst moments."""


@pytest.mark.kafka
@pytest.mark.slow
@pytest.mark.timeout(900)
def test_faults_of_each_kind_lose_nothing_and_change_no_final_state(tmp_path):
    faults = [fault for fault in FAULTS if fault not in LEFT_OUT]
    faller = Patient(mrn="1", start=datetime(2022, 2, 1, tzinfo=UTC))  # so short a feed may leave no fall alert open
    extra = faller.admit(), faller.report_fall(1), faller.note("Found on the floor beside the bed.", 30)
    checks, _, rig = trial(tmp_path, 8000, faults, seed=2, extra=extra)
    assert {name: different for name, (_, different) in checks.items() if different} == {}
    assert all(compared for compared, _ in checks.values()), checks
    assert "Testpatient" not in rig.log.read_text()
