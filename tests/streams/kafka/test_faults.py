"""A quick form of benchmarks/faults.py."""

import pytest

from tests.streams.kafka.chaos import FAULTS, kill_broker, trial


@pytest.mark.timeout(900)
def test_one_fault_of_each_kind_loses_nothing_and_changes_no_final_state(tmp_path):
    faults = [fault for fault in FAULTS if fault != (kill_broker, 60)]
    checks, _, rig = trial(tmp_path, 12_000, faults, seed=2)
    assert {name: different for name, (_, different) in checks.items() if different} == {}
    assert all(compared for compared, _ in checks.values()), checks
    assert "Testpatient" not in rig.log.read_text()
