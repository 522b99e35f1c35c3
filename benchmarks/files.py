"""`fallwatch score` beside version 0.1.0, and beside libraries that only parse the same files. Start-up is included."""

from benchmarks.release import ROOT, cost_of

PARSE_HL7 = """
import hl7, sys
for message in open(sys.argv[1], newline="").read().split("\\n"):
    message and hl7.parse(message)
"""
PARSE_FHIR = """
import gzip, orjson, pathlib, sys
from fhir.resources.R4B import get_fhir_model_class
for file in pathlib.Path(sys.argv[1]).glob("*.ndjson.gz"):
    for line in gzip.open(file):
        resource = orjson.loads(line)
        get_fhir_model_class(resource["resourceType"]).model_validate(resource)
"""
MIMIC = ROOT.parent / "shared" / "data" / "mimic" / "fhir"
MIMIC_SITE = 'timezone = "America/New_York"\n[codes]\npatient_class = { AMB = "inpatient", EMER = "inpatient" }\n'
NOTE_MARKS = (b"|MDM^", b"|TX|")


def without_notes(messages, file):
    """The note model has a benchmark of its own, and version 0.1.0 cannot be told to skip it."""
    file.write_bytes(b"".join(raw + b"\n" for raw in messages if not any(mark in raw for mark in NOTE_MARKS)))
    return file


def score(tree, *arguments):
    return cost_of(tree, "-m", "streams", "score", *arguments)


def parse(script, path):
    return cost_of(ROOT, "-c", script, path)
