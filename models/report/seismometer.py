"""Writes the scores at each midnight, and the falls, in the layout that seismometer 0.5 loads.

seismometer cuts a score at whole percents, and nearly every daily risk of a fall is under 1%. So each score is given
as a percentile, which keeps its order and its AUC, and a model's risk is a column beside it.
"""

import json
import os
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
from scipy.stats import rankdata

from models.bundle import Bundle
from models.dataset.landmarks import Landmarks
from models.dataset.rows import HORIZON_HOURS, Rows
from models.judging.options import model_on_offer
from models.judging.verdicts import RISK_MODELS
from models.report.fairness import groups_in
from models.report.names import score_names
from models.stats.cells import SMALLEST_CELL
from schemas.settings.site import Site

FALL = "Fall"
FILES = {
    "usage_config": "usage_config.yml",
    "prediction_definition": "dictionary.yml",
    "event_definition": "dictionary.yml",
    "info_dir": "outputs",
    "data_dir": ".",
    "prediction_path": "scores.parquet",
    "event_path": "events.parquet",
    "metadata_path": "metadata.json",
}
COHORTS = ("Sex", "Age", "Race", "Ward", "Hospital")
MOST_GROUPS = 25
"""seismometer drops a cohort that has more."""


def write_export(folder: Path, bundle: Bundle, rows: Rows, at: Landmarks, site: Site, *, simulated: bool) -> None:
    """`at.scores` holds the bundle's risks. Patients and stays are numbered afresh, and times are in UTC."""
    titles = score_names(at, site)
    primary = model_on_offer(bundle, at) or "rules"
    outputs = list(dict.fromkeys((primary, *(n for n in (*RISK_MODELS, "rules", *at.scales) if n in at.scores))))
    risks = {f"{name}_risk_24h": at.scores[name] for name in RISK_MODELS if name in at.scores}
    percentiles = {name: (rankdata(at.scores[name]) - 0.5) / len(at.fell) for name in outputs}
    scores = pd.DataFrame(_keys(at.rows, rows) | {"Time": _times(at.rows["at"])} | percentiles | risks | _cohorts(at))
    high = at.scores[primary] >= bundle.cutoffs[primary].high if primary != "rules" else at.high_by_rules
    name = f"Fallwatch: {titles[primary]}" + (" (simulated data)" if simulated else "")
    usage = {
        "entity_id": "Id",
        "context_id": "Stay",
        "predict_time": "Time",
        "primary_output": primary,
        "primary_target": FALL,
        "outputs": outputs,
        "features": list(risks),
        "cohorts": [{"source": cohort, "display_name": cohort} for cohort in COHORTS],
        "events": [{"source": FALL, "display_name": FALL, "window_hr": HORIZON_HOURS, "usage": "target"}],
        "censor_min_count": SMALLEST_CELL,
    }
    columns = [_entry(n, f"{titles[n]} at midnight, as a percentile of all the midnights here.") for n in outputs]
    columns += [_entry(n, "The chance of a fall in the next 24 hours.") for n in risks]
    settings = {
        "config.yml": {"other_info": FILES},
        "usage_config.yml": {"data_usage": usage},
        "dictionary.yml": {"predictions": columns, "events": [_entry(FALL, "A reported or confirmed fall.")]},
        "metadata.json": {"modelname": name, "thresholds": [round(float(1 - high.mean()), 2)]},
    }
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for file, content in settings.items():
        (folder / file).write_text(json.dumps(content, indent=2) + "\n")  # JSON is YAML too
    _write_parquet(scores, folder / FILES["prediction_path"])
    _write_parquet(_falls(rows), folder / FILES["event_path"])


def _entry(name: str, definition: str) -> dict[str, str]:
    return {"name": name, "display_name": name, "dtype": "float", "definition": definition}


def _keys(some: Rows, rows: Rows) -> dict[str, Any]:
    return {
        key: np.searchsorted(np.unique(rows[column]), some[column]) + 1
        for key, column in (("Id", "patient"), ("Stay", "stay"))
    }


def _times(seconds: Any) -> Any:
    return seconds.astype("datetime64[s]").astype("datetime64[ns]")


def _cohorts(at: Landmarks) -> dict[str, Any]:
    found = {
        trait.capitalize(): np.select(list(groups.values()), list(groups), "")
        for trait, groups in groups_in(at.rows).items()
    }
    names = np.array([name.partition("=")[2] or "Not recorded" for name in at.rows.names], object)
    for column in ("ward", "hospital"):
        busiest = np.argsort(-np.bincount(at.rows[column]), kind="stable")[: MOST_GROUPS - 1]
        found[column.capitalize()] = np.where(np.isin(at.rows[column], busiest), names[at.rows[column]], "Others")
    return found


def _falls(rows: Rows) -> pd.DataFrame:
    """A fall at the very moment of a score is put a second earlier, or seismometer would count it for that score."""
    before = rows.take(rows.fell | rows["ends_in_fall"])
    seconds = before["at"] + np.round(before["hours_to_fall"].astype(float) * 3600).astype(np.int64)
    seconds -= np.isin(seconds, rows["at"][rows.at_landmark])
    falls = pd.DataFrame(_keys(before, rows) | {"Type": FALL, "EventTime": _times(seconds), "Value": 1.0})
    return falls.drop_duplicates()


def _write_parquet(table: pd.DataFrame, file: Path) -> None:
    """The rows are about patients, so only their owner may read the file."""
    file.unlink(missing_ok=True)
    os.close(os.open(file, os.O_CREAT | os.O_WRONLY, 0o600))
    with duckdb.connect() as connection:
        try:
            connection.from_df(table).write_parquet(str(file.absolute()), use_tmp_file=False)
        except duckdb.IOException as error:
            raise OSError(0, str(error)) from None
