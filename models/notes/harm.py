"""Whether the text about a fall mentions a blow to the head, or an injury."""

import re

_HEAD = (
    r"(?:head|forehead|scalp|occip\w+|temple|face|facial|skull|(?:eye)?brow|chin|nose|nasal|cheek|lip|parietal|"
    r"temporal|frontal|periorbital)\b(?! of (?:the )?bed|[ -]to[ -]toe)"
)
_WOUND = (
    r"(?:lacerat\w+|lac|cuts?|gash|abrasions?|graz\w+|scrap\w+|skin tears?|bruis\w+|contusions?|ha?ematomas?|"
    r"ecchymos\w+|swelling|swollen|lump|bump|goose egg|bleeding)"
)
_BLEED = r"subdural|subarachnoid|sdh|sah|intracranial (?:bleed\w*|ha?emorrhage)|brain (?:bleed|injury)|concussion"
_HEAD_STRIKE = re.compile(
    r"\b(?:(?:hit|hits|hitting|struck|strike|striking|bang\w*|bump\w*|knock\w*|smack\w*|crack\w*|land\w+ on|"
    rf"blow to|impact to)(?: [\w/'-]+){{0,5}}? {_HEAD}"
    r"|head[ -]?(?:strike|injury|trauma|impact|hit|struck|contact|wound|first)|head (?:was|got) (?:hit|struck)"
    r"|face[ -]?(?:first|plant\w*)"
    rf"|{_WOUND}(?: [\w/.'-]+){{0,6}}? {_HEAD}|{_HEAD} (?:\w+ )?(?:{_WOUND}|fractur\w+)|{_BLEED})"
)
_INJURY = re.compile(
    rf"\b(?:{_WOUND}|{_BLEED}|injur(?:y|ies|ed|ing)|fractur\w+|fx|broke|broken (?!skin)|dislocat\w+|sprain\w*"
    rf"|deformity|"
    r"sutur\w+|stitches|steri-?strips?|shortened and \w+ rotated|(?:minor|moderate|major|severe|low) harm|"
    r"harm(?: level)?\W+(?:minor|moderate|major|severe))\b"
)
_CLAUSE = re.compile(r"(?:[^.;\n|]|\.(?=\d))+")
_TURN = re.compile(r"\b(?:but|however|except|apart from|other than|aside from|although|though)\b")
_DENIED = re.compile(
    r"\b(?:no|not|nil|non|never|without|w/o|denie[sd]|deny\w*|negative|neg|free (?:of|from)|neither|nor|none)\b"
    r"|n['\u2019]t\b|[Øø]|\(-\)"
)
_ASSERTED = re.compile(
    r",\s*(?:and )?(?:a |an |small|large|minor|slight|superficial|some|new|has|sustained|noted|\d|hit|struck|bumped|"
    r"(?:pt|patient|s?he) )|\b(?:and|then) (?:has|had|sustained|hit|struck|bumped|banged|fell)\b|\b(?:fell|found)\b"
)
_SUPPOSED = re.compile(
    r"\b(?:if|whether|risk|prevent\w*|rule out|r/o|exclude|(?:monitor|watch|assess|check|observ|examin|evaluat"
    r"|inspect|look)\w*"
    r"(?: \w+){0,3} for|unknown|unsure|unclear|old|known|chronic|healing|healed|pre-?existing|previous|prior|history"
    r"|hx|"
    r"pmh|admitted|admission (?:with|for)|s/p (?!fall)|repair of|educat\w+|avoid\w*)\b|\?$"
)
_NOT_A_WOUND = re.compile(
    r"\b(?:pressure|kidney|renal|lung|liver|deep tissue) injur\w+|\bgi bleed\w*|\bcut (?:down|back|up|off)\b|"
    r"\bhead injury (?:obs\w*|protocol|advice|chart|pathway|precautions)|\bbroke (?:her|his|the) fall"
    r"|\bfracture (?:clinic|pan)|"
    r"\b(?:strap|sling|rail|chair|walker|handle|wheel) broke"
)
_DENIED_AFTER = re.compile(
    r"[\w/ ]{0,24}?(?:\W*[:?=-]\W*(?:no|n|none|nil|denie[sd]|neg\w*|unknown|n/a|0|blank)\b|[:?]\W*$)"
    r"|(?: \w+){0,3}? (?:denied|ruled out|excluded|absent|not (?:seen|noted|found|\w+ed))\b|[ -]free\b"
)


def mentions_head_strike(text: str) -> bool:
    return _asserts(_HEAD_STRIKE, text)


def mentions_injury(text: str) -> bool:
    return _asserts(_INJURY, text)


def _asserts(pattern: re.Pattern[str], text: str) -> bool:
    """A denial covers the list that follows it, until the sentence turns or starts to report something."""
    for sentence in _CLAUSE.findall(_NOT_A_WOUND.sub(" ", text.lower())):
        for clause in _TURN.split(sentence):
            for found in pattern.finditer(clause):
                fresh = max((at.start() for at in _ASSERTED.finditer(clause, 0, found.end())), default=0)
                before = clause[fresh : found.start()]
                is_verb = re.match(r"bump(?:ed|ing)|bump (?:her|his)", found[0]) and pattern is _INJURY
                if not (
                    is_verb
                    or _DENIED.search(before + found[0])
                    or _SUPPOSED.search(before.rstrip())
                    or _DENIED_AFTER.match(clause, found.end())
                ):
                    return True
    return False
