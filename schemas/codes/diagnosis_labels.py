"""Reads a diagnosis's English label: which conditions it names, and whether it says that the patient has them."""

import re
from functools import lru_cache
from typing import Literal

DiagnosisGroup = Literal["delirium", "dementia", "impaired_gait", "fall_history", "osteoporosis", "fracture"]
Verdict = Literal["present", "absent", "doubtful"]

LONGEST_LABEL = 400


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{pattern})(?!\w)")


MENTIONS: dict[DiagnosisGroup, re.Pattern[str]] = {
    "delirium": _words(
        r"delirium|delirious|(?<!chronic )confusional state|acutely confused|icu psychosis"
        r"|((sub)?acute( onset)?|acute on chronic|post ?op(erative)?) confusion"
    ),
    "dementia": _words(
        r"(?<!pseudo )(?<!anti )dementias?(?! pr[ae]+cox)|(?<!non )alzheimers?( disease)?( dementia)?|lewy"
        r"|picks disease|(?<!niemann )pick disease"
        r"|major (\w+ )?neurocognitive disorder|frontotemporal lobar degeneration"
    ),
    "impaired_gait": _words(
        r"(abnormal\w*|impair\w+|unsteady|unsteadiness|unstable|disturb\w+|disorders?|difficult\w+|ataxic|antalgic"
        r"|shuffling|festinating|staggering|stumbling|tottering|scissoring|waddling|painful|spastic|paralytic"
        r"|hemiplegic|parkinsonian|(broad|wide) based)"
        r"( of| in| with| when| on)? (gait|walking|feet(?<=on feet))"
        r"|(gait|(?<!sleep )walking|ambulatory)( and \w+)? (abnormal\w*|disturb\w+|disorders?|instability"
        r"|difficult\w+|problems?|impair\w+|dysfunction|ataxi[ac]|apraxia|unsteady)|unable to walk|^ataxia(?= ,|$)"
    ),
    "fall_history": _words(
        r"(?<!near )(falls?|fell|(?<=history of )falling)"
        r"(?! asleep| in (blood|bp|h[ae]+mo|hb|sodium|platelet|oxygen|weight))"
    ),
    "osteoporosis": _words(r"osteoporo(sis|tic)"),
    "fracture": _words(
        r"fractur(es?|ed)|fx|# ?nof|nof ?#|broken (hip|wrist|arm|leg|ankle|ribs?)"
        r"|vertebral collapse|collapsed?( of)?( \w+)? vertebrae?"
    ),
}
NOT_BONE = _words(r"tooth|teeth|dental|penis|penile|lead|catheter|stent|wire")

# A cue reaches forward to the condition, unless one of these words starts a new thought: "no injury after a fall".
_REACH = r"(?: (?!(?:with|due|secondary|after|following|from|causing|and has|in(?! the))\b)\S+)* $"
FAMILY = _words(r"family (?:history|hx|h/o)|fhx?|f/h|[mp]aternal")
ABSENT_BEFORE = re.compile(
    r"\b(?:no|nil|without|w/o|denies|denied|never|negative for|absence of|free of|ruled out|risk (?:of|for)"
    rf"|risk factors? for|fear of|prevention of|prevent|prophylaxis (?:of|for|against)){_REACH}"
    rf"|\b(?:potential for|not(?! elsewhere| otherwise| specified)(?: due| secondary| \w+ with)?){_REACH}|\bnon $"
    rf"|{FAMILY.pattern}|\b(?:screen(?:ing)?|(?:assessment|evaluation|test) for)\b"
    r"|\b(?:mother|father|parent|sister|brother|wife|husband|spouse|relative|(?:carer|caregiver) \w+(?: \w+){1,2})"
    r" (?:has|had|with)\b"
)
ABSENT_AFTER = re.compile(
    r" (?:risk|prevention|prophylaxis|precautions?|assessment|education|clinic|protocol|score|test|free)\b"
    r"|(?: and \w+)? screen\w*\b(?!(?: ,)? positive)"
    r"|(?: ,)? (?:no|none|absent|negative|denied|at risk|(?:high |low )?risk(?: of)?|screening)(?: ,|$)"
    r"|(?: ,)? (?:family history|(?:in )?(?:mother|father|parent|sister|brother|family))(?: ,|$)"
    r"|[^,]*(?:, )?(?<!not )\b(?:ruled out|excluded|not (?:present|diagnosed|found|seen|detected))(?: ,|$)"
    r"|(?: ,)? (?:was |has been )?(?:ruled out|excluded)\b"
)
DOUBTFUL_BEFORE = re.compile(
    rf"(?:\b(?:r/o|rule out|exclude|possible|suspected|suspicion of|query|concern for|vs|versus)|\?){_REACH}"
)
DOUBTFUL_AFTER = re.compile(
    r"(?: ,)? (?:\?|(?:r/o|rule out|possible|suspected|unlikely)(?: ,|$)|(?:vs|versus|not ruled out|not excluded)\b)"
    r"| screen\w*(?: ,)? positive"
)
# These pass, so a history of one is not the condition. A history of dementia or of falls is.
PASSING: tuple[DiagnosisGroup, ...] = ("delirium", "fracture")
PAST_BEFORE = re.compile(
    rf"\b(?:history|hx|h/o|pmh|previous|prior|past|(?<!year )(?<!yr )old|healed|resolved|late effects?){_REACH}"
    r"(?<! and acute )(?<! now )"
)
PAST_AFTER = re.compile(
    r"(?: ,)? (?:now |has )?(?:resolved|healed)\b"
    r"|[^,]*(?:, )?(?:now )?(?<!not )(?<!not yet )(?<!partially )"
    r"\b(?:resolved|healed|in remission|history(?: of)?)(?: ,|$)"
)
DENIAL = re.compile(r"(?:no|denies|negative for) [\w ]+")


def read_label(label: str) -> dict[DiagnosisGroup, Verdict]:
    """Each condition that the label names. Present in one clause outweighs anything that another clause says."""
    verdicts: dict[DiagnosisGroup, Verdict] = {}
    for sentence in _sentences(label):
        for group, pattern in MENTIONS.items():
            for verdict in _verdicts(group, pattern, sentence):
                if verdicts.get(group) != "present":
                    verdicts[group] = verdict
    return verdicts


def says_present(label: str, words: re.Pattern[str], passes: bool) -> bool:
    """Whether the label says that the patient has another condition. One that `passes` is not present as a history."""
    like: DiagnosisGroup = "delirium" if passes else "dementia"
    return any("present" in _verdicts(like, words, sentence) for sentence in _sentences(label))


def is_denial(label: str) -> bool:
    """Whether the whole label says that something is absent, as "No known problems" does."""
    sentences = _sentences(label)
    return len(sentences) == 1 and bool(DENIAL.fullmatch(sentences[0]))


@lru_cache(4)  # one label is tried against every factor in turn
def _sentences(label: str) -> tuple[str, ...]:
    """Split a label, in lower case. Brackets, colons and dashes become commas, which stand apart as words do."""
    text = re.sub(r"['\u2019]|\((disorder|finding|event|situation)\)", "", label[:LONGEST_LABEL].lower())
    text = re.sub(r"\bw/(?!o\b)", "with ", text).replace("(healed)", "healed").replace("r.o.", "r/o")
    text = re.sub(r"\b(history|hx|fhx?|h/o|r/o|rule out|vs|risk|screening) ?[:.]", r"\1 ", text)
    text = re.sub(r"[,:()\[\]\u2013\u2014]| - ", " , ", text).replace("?", " ? ")
    sentences = re.split(r"[;\n]|\.(?!\d)|\bbut\b", re.sub(r"[-_]", " ", text))
    return tuple(words for sentence in sentences if (words := " ".join(sentence.split()).strip(" ,")))


def _verdicts(group: DiagnosisGroup, pattern: re.Pattern[str], sentence: str) -> list[Verdict]:
    """A clause is judged by its first mention, so that "no dementia with Lewy bodies" is one denial."""
    by_clause: dict[str, Verdict] = {}
    for mention in pattern.finditer(sentence):
        before, after = sentence[: mention.start()], sentence[mention.end() :]
        # In "no falls, fractures or delirium", the commas are a list's and do not end the clause.
        in_list = re.match(r"(?: ,? ?\w+){0,2}?(?: ,)? n?or\b", after) or re.search(r"\bn?or $", before)
        earlier, _, clause = ("", "", before) if in_list else before.rpartition(", ")
        if group != "fracture" or not NOT_BONE.search(clause + after.partition(",")[0]):
            verdict = _verdict(group, clause, after)
            # In "family history of dementia, osteoporosis", nothing says whose the second is.
            if verdict == "present" and FAMILY.search(earlier):
                verdict = "doubtful"
            by_clause.setdefault(earlier, verdict)
    return list(by_clause.values())


def _verdict(group: DiagnosisGroup, before: str, after: str) -> Verdict:
    if ABSENT_BEFORE.search(before) or ABSENT_AFTER.match(after):
        return "absent"
    if group in PASSING and (PAST_BEFORE.search(before) or PAST_AFTER.match(after)):
        return "absent"
    if DOUBTFUL_BEFORE.search(before) or DOUBTFUL_AFTER.match(after):
        return "doubtful"
    return "present"
