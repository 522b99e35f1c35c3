"""Fallwatch and MEDS-Tab, each trained on one simulated MEDS history and judged on the same held-out midnights.

MEDS-Tab needs an environment of its own:

    python -m venv meds-tab && meds-tab/bin/pip install meds-tab==0.2.0
    python -m benchmarks.meds_tab meds-tab/bin

Every step is a process with one thread, and its CPU time includes its children's.
"""

import argparse
import csv
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np

from models.dataset.landmarks import judged_rows
from models.dataset.rows import hashed
from models.simulation import write_history
from schemas.settings.site import load_site
from streams.offline.training.history import replay_history

SPLITS = {"train": "< 6", "tuning": "= 6", "held_out": "> 6"}
"""A subject's split goes by the last digit of its id. Three in ten are held out, so that the AUCs can be told apart."""
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "POLARS_MAX_THREADS", "LOKY_MAX_CPU_COUNT", "OPENBLAS_NUM_THREADS"), "1")
WINDOWS = "[1d,3d,full]"
"""These suit a stay of days. MEDS-Tab's own five run to a year, and take longer."""
AGGREGATES = "[static/present,code/count,value/count,value/sum,value/min,value/max]"


def cpu_seconds(command, folder):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(list(map(str, command)), cwd=folder, env=os.environ | ONE_THREAD, capture_output=True)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr.decode()[-3000:]}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def prepare(folder, admissions, seed, fall_rate):
    """Write each tool's view of one history. MEDS-Tab is also given the labels, which Fallwatch works out itself."""
    history = folder / "history"
    write_history(history, admissions, seed, format="meds", fall_rate=fall_rate, unmapped=True)
    rows = replay_history([history / "meds"], load_site(history / "site.toml")).rows
    rows, db = rows.take(judged_rows(rows)), duckdb.connect()
    db.execute("SET enable_progress_bar = false")
    db.execute(f"CREATE TABLE events AS FROM '{history}/meds/data/*/*.parquet'")
    people = db.execute("SELECT DISTINCT authority || '|' || mrn, subject_id FROM events").fetchall()
    subjects = {hashed(key): subject for key, subject in people}
    who = np.array([subjects[patient] for patient in rows["patient"].tolist()])
    db.register("midnights", {"subject_id": who, "second": rows["at"].copy(), "fell": rows.fell})
    labels = (
        "SELECT subject_id, make_timestamp(second * 1000000) AS prediction_time, fell AS boolean_value FROM midnights"
    )
    for split, digit in SPLITS.items():
        own = "held_out" if split == "held_out" else "seen"
        copies = {
            f"{own}/data/{split}.parquet": "FROM events",
            f"standard/{split}/0.parquet": "SELECT subject_id, time, code, numeric_value FROM events",
            f"labels/{split}/0.parquet": labels,
        }
        for name, query in copies.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            db.execute(f"COPY ({query} WHERE subject_id % 10 {digit} ORDER BY 1, 2 NULLS FIRST) TO '{folder / name}'")


def fallwatch(folder):
    """Run the commands with their defaults. Training includes cross-validation, other models, pages and a report."""
    command, site = [sys.executable, "-m", "streams"], ["--site", "history/site.toml"]
    seconds = {
        "train": cpu_seconds([*command, "train", "seen", *site, "--out", "bundle"], folder),
        "evaluate": cpu_seconds(
            [*command, "evaluate", "held_out", "history/truth.jsonl", *site, "--models", "bundle"], folder
        ),
    }
    metrics = json.loads((folder / "bundle" / "evaluation" / "metrics.json").read_text())
    areas = {name: metrics["auc"][name] for name in ("truth", "boosted", "cox")}
    return {"auc": areas, "se": metrics["auc_intervals"]["boosted"]["se"], "cpu_seconds": seconds}


def meds_tab(folder, programs, trials):
    """Tabularise only the labelled times, which is its quicker way, and take the trial that is best on `tuning`."""
    places = [f"input_dir={folder}/standard", f"output_dir={folder}/tab"]
    features = [*places, f"tabularization.window_sizes={WINDOWS}", f"tabularization.aggs={AGGREGATES}"]
    model = [f"input_tabularized_cache_dir={folder}/tab/tabularize", f"input_label_cache_dir={folder}/labels"]
    model += ["task_name=falls", f"output_model_dir={folder}/models", "hydra.sweeper.sampler.seed=1"]
    # Its search would otherwise spend most trials with every code of so small a history filtered out.
    model += [
        "tabularization.min_code_inclusion_count=10",
        f"hydra.sweeper.n_trials={trials}",
        "hydra.sweeper.n_jobs=1",
    ]
    steps = {
        "describe": places,
        "tabularize-static": [*features, f"input_label_dir={folder}/labels"],
        "tabularize-time-series": [*features, f"input_label_dir={folder}/labels"],
        "xgboost": ["--multirun", *features, *model],
    }
    seconds = {step: cpu_seconds([programs / f"meds-tab-{step}", *options], folder) for step, options in steps.items()}
    logs = (folder / "models").glob("*/sweep_results/*/performance.log")
    best = max(
        (next(csv.DictReader(log.read_text().splitlines())) for log in logs), key=lambda one: float(one["tuning_auc"])
    )
    return {"auc": round(float(best["test_auc"]), 6), "cpu_seconds": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", type=Path, help="The folder that holds meds-tab-describe and the rest.")
    parser.add_argument("--admissions", type=int, default=6000)
    parser.add_argument("--fall-rate", type=float, default=8, help="Multiplies every hazard.")
    parser.add_argument("--trials", type=int, default=20, help="Settings of XGBoost that MEDS-Tab tries.")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        prepare(folder := Path(name), options.admissions, options.seed, options.fall_rate)
        results = {
            "fallwatch": fallwatch(folder),
            "meds_tab": meds_tab(folder, options.programs.resolve(), options.trials),
        }
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
