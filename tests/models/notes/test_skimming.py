import subprocess
import sys

import pytest

from models.notes import manifest
from models.notes.skimming import Skimmer
from models.notes.training import passages

pytestmark = pytest.mark.usefixtures("every_core")


def test_several_processes_skim_as_one_does() -> None:
    texts = ["", *(passage.text for passage in passages.load("dev")), "..."]
    skimmer = Skimmer(manifest.SHIPPED)
    alone = skimmer(texts)
    skimmer.use_spare_cores()
    shared = skimmer(texts)
    assert [skim.parts() for skim in shared] == [skim.parts() for skim in alone]
    assert [skim.passed for skim in shared] == [pytest.approx(skim.passed, abs=1e-6) for skim in alone]
    assert any(skim.passed for skim in shared)


def test_a_sentences_score_does_not_depend_on_its_neighbours() -> None:
    skimmer, fall = Skimmer(manifest.SHIPPED), "Floor, beside the bed, is where she was found."
    (alone,), (_, among, _) = skimmer([fall]), skimmer(["Not lying on the", f"Not so. {fall} 12.", "floor"])
    assert among.passed[1] == pytest.approx(alone.passed[0])


def test_the_spare_processes_end_when_their_parent_is_killed() -> None:
    script = """
import os
from models.notes import manifest, skimming
skimmer = skimming.Skimmer(manifest.SHIPPED)
skimmer.use_spare_cores()
os.kill(os.getpid(), 9)
"""
    # The pipes close only once every process that inherited them has ended.
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60).returncode == -9
