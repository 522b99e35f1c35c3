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
_SHORTHAND = re.compile(rf"(?<![a-z/])(?:{'|'.join(_MEANINGS)})(?![a-z/])", re.IGNORECASE | re.ASCII)


def expand(sentence: str) -> str:
    # Among lower-case words, PT is physical therapy.
    kept = "" if sentence.isupper() else "PT"
    return _SHORTHAND.sub(lambda word: kept if word[0] == kept else _MEANINGS[word[0].lower()], sentence)
