"""Spells out the ward shorthand that says who fell, where and when. The encoder was pretrained on general English."""

import re

_MEANINGS = {
    "pt": "patient",
    "pts": "patients",
    "res": "resident",
    "fof": "found on floor",
    "glf": "ground level fall",
    "foosh": "fall on outstretched hand",
    "uwf": "unwitnessed fall",
    "flr": "floor",
    "flor": "floor",
    "fel": "fell",
    "fnd": "found",
    "foudn": "found",
    "atsp": "asked to see patient",
    "inpt": "inpatient",
    "br": "bathroom",
    "bsc": "bedside commode",
    "w/c": "wheelchair",
    "oob": "out of bed",
    "eob": "edge of bed",
    "lob": "loss of balance",
    "s/p": "status post",
    "h/o": "history of",
    "hx": "history",
    "pmh": "past history",
    "pmhx": "past history",
    "dx": "diagnosis",
    "fx": "fracture",
    "biba": "brought in by ambulance",
    "p/w": "presents with",
    "nh": "nursing home",
    "snf": "skilled nursing facility",
    "alf": "assisted living facility",
    "racf": "aged care home",
    "yof": " year old female",
    "yom": " year old male",
}
_SHORTHAND = re.compile(rf"(?<![a-z/])(?:{'|'.join(_MEANINGS)})(?![a-z/])")
_THERAPY = re.compile(r"PT(?<![A-Za-z/]PT)(?![A-Za-z/])")


def expand(sentence: str) -> str:
    """Spell out the shorthand, in lower case. Among lower-case words, PT is physical therapy and not the patient."""
    parts = [sentence] if sentence.isupper() else _THERAPY.split(sentence)
    return "pt".join([_SHORTHAND.sub(lambda word: _MEANINGS[word[0]], part.lower()) for part in parts])
