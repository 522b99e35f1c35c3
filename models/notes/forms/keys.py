"""Reads a field that a program named, such as `FALL_FLAG=Y`, `"patientFell": true` or `<FallOccurred>N<`."""

import re
from collections.abc import Iterator

from models.notes.forms.items import Item
from models.notes.forms.wording import FALL, Says, says

_PAIR = re.compile(
    r"(?<!\w)(?P<key>\w{0,40}(?:fall|fell|floor)\w{0,40})"
    r"(?P<divider>[\"']? *[:=>|^\t]+ *[\"']?| +(?=(?:y|n|yes|no|\d)\b))(?P<answer>\w*)[\"']?(?:</\w+>)?",
    re.IGNORECASE,
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


def keys(text: str) -> Iterator[Item]:
    for pair in _PAIR.finditer(text):
        question = " ".join(_WORD.findall(pair["key"]))
        is_a_key = " " in question or text.endswith(".", 0, pair.start()) or pair["divider"][0] in "\"'>"
        if is_a_key and FALL.search(question) and says(pair["answer"]) in (Says.YES, Says.NO):
            yield Item(question, pair["answer"], (pair.span(),), pair.span())
