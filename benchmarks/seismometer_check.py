"""Loads an export in seismometer itself, and sets its AUCs beside those of `fallwatch evaluate`.

seismometer needs an environment of its own:

    python -m venv /tmp/seismometer && /tmp/seismometer/bin/pip install seismometer==0.5.0
    python -m benchmarks.seismometer_check /tmp/seismometer/bin/python HISTORY --models BUNDLE
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from schemas.settings.site import load_site
from streams.offline.training import evaluate
from streams.offline.training.export import export_history

EXACT, ON_ITS_GRID = 1e-5, 2e-3
"""The first allows for the six digits of metrics.json, and the second for seismometer's 101 thresholds."""
IN_SEISMOMETER = """
import json
import seismometer
from seismometer.data.performance import BinaryClassifierMetricGenerator
from sklearn.metrics import roc_auc_score

seismometer.run_startup(config_path=".")
loaded = seismometer.Seismogram()
rows, stats = loaded.dataframe, BinaryClassifierMetricGenerator().calculate_binary_stats
aucs = {
    name: [stats(rows, loaded.target, name, None)[1]["AUROC"], roc_auc_score(rows[loaded.target], rows[name])]
    for name in loaded.output_list
}
counts = {"rows": len(rows), "falls": int(rows[loaded.target].sum()), "cohorts": list(loaded.available_cohort_groups)}
print(json.dumps(counts | {"aucs": aucs}))
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("python", type=Path, help="the Python of seismometer's environment")
    parser.add_argument("history", type=Path)
    parser.add_argument("--models", type=Path)
    parser.add_argument("--site", type=Path)
    options = parser.parse_args()
    site = load_site(options.site)
    site.models.bundle = options.models
    with TemporaryDirectory() as folder:
        out = Path(folder)
        evaluate([options.history], options.models, out / "report", site, sample=0)
        export_history([options.history], out / "export", site)
        ours = json.loads((out / "report/metrics.json").read_text())
        command = [options.python.absolute(), "-W", "ignore", "-c", IN_SEISMOMETER]
        done = subprocess.run(command, cwd=out / "export", stdout=subprocess.PIPE, text=True, check=True)
    theirs = json.loads(done.stdout.splitlines()[-1])
    print(f"seismometer loaded {theirs['rows']:,} scores, {theirs['falls']:,} before a fall, by {theirs['cohorts']}")
    print(f"{'AUC':<10} {'evaluate':>10} {'its labels':>12} {'its AUROC':>12}")
    agrees = theirs["rows"] == ours["cohort"]["midnights"]
    for name, (on_grid, exact) in theirs["aucs"].items():
        print(f"{name:<10} {ours['auc'][name]:>10.5f} {exact:>12.5f} {on_grid:>12.5f}")
        agrees &= abs(exact - ours["auc"][name]) < EXACT and abs(on_grid - ours["auc"][name]) < ON_ITS_GRID
    print("They agree." if agrees else "THEY DIFFER.")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
