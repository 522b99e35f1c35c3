"""The simulator's tables hold what its messages do."""

import pytest
from joblib import parallel_config

from models.simulation import write_history
from schemas.settings.site import Site, load_site
from streams.offline.training import train
from streams.offline.training.history import replay_history
from tests.messages import Patient

pytestmark = pytest.mark.slow


def simulated(folder, form, admissions, **options):
    site = write_history(folder / form, admissions, 1, format=form, reported_share=1, **options).site
    return folder / form, load_site(site) if site else Site()


def test_tables_train_the_same_model_as_messages(tmp_path):
    for form in ("hl7", "tables"):
        history, site = simulated(tmp_path, form, 150, fall_rate=40)
        with parallel_config(backend="sequential"):
            assert train([history], tmp_path / f"{form}-bundle", site, quick=True).simulated
    for name in ("boosted.ubj", "boosted.json"):
        assert (tmp_path / "hl7-bundle" / name).read_bytes() == (tmp_path / "tables-bundle" / name).read_bytes()


def test_a_realistic_hospital_in_meds_gives_the_rows_that_its_messages_do(tmp_path):
    def rows_of(form):
        history, site = simulated(tmp_path, form, 30, fall_rate=40, realistic=True)
        with parallel_config(backend="sequential"):
            return replay_history([history], site).rows

    messages, meds = rows_of("hl7"), rows_of("meds")
    assert messages.fell.any() and messages.names == meds.names and messages.table.tobytes() == meds.table.tobytes()
    assert (messages.matrix(meds.names) != meds.matrix(meds.names)).nnz == 0


def test_rows_follow_a_merge_that_a_message_makes(tmp_path):
    retired, survivor = Patient("700101"), Patient("500204")
    (tmp_path / "merge.hl7").write_bytes(retired.merge_into(survivor, 1))
    (tmp_path / "stays.csv").write_text("patient,stay,admitted_at,discharged_at\n500204,V1,2026-03-02 08:00,2026-03-04")
    (tmp_path / "scores.csv").write_text("patient,happened_at,code,value\n700101,2026-03-02 10:00,morse,60")
    site = Site(tables={"authority": "ELM", "stays": "FROM stays", "observations": "FROM scores"})
    with parallel_config(backend="sequential"):
        rows = replay_history([tmp_path], site).rows
    assert rows.feature("morse")[-1] == 60
