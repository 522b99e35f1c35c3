"""Reads the words of a drug's label: which ingredients reach the body, and whether the label names a product at all."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.resources import files
from itertools import filterfalse

# Shorthand that depends on digits or on its neighbours, and what it stands for.
REWRITES = [
    (re.compile(pattern), meaning)
    for pattern, meaning in {
        r"\b(tylenol|acetaminophen|apap) ?(#|no\.?) ?[1-4]\b": "acetaminophen codeine",
        r"\btylenol[ -][34]\b(?! ?(g\b|gram|time|x\b|[.,]\d))": "acetaminophen codeine",
        r"\btimolol\b(?=.{,30}\b(tabs?|tablets?|oral|po)\b)": "oral timolol",  # alone, it means the eye drops
        r"\bmso4\b": "morphine",
        r"\bmgso4\b": "magnesium sulfate",
        r"\bnahco3\b": "sodium bicarbonate",
        r"(mab|alfa|grastim|cept)-[a-z]{4}\b": r"\1",  # a biosimilar's suffix
        r"\b[a-z]{1,2}icu\b": "icu",
        r"\bnight[ -]time cold\b|\bcold\b.{,30}\bnight\b": "nighttime",
        r"\b5-?asa\b": "mesalamine",
        r"\bnon-?aspirin\b|\baspirin[ -]free\b|\bheparin[ -]free\b|\bice[ -]cream\b": " ",
        r"\bd(5|10|20|25|50|70)(w|ns|lr)?\b": "dextrose",
        r"(,|\bwith|\band) (a |normal )?(saline|ns|sodium chloride)[ \d.%]*flush": "; saline flush",
        r"[,.] flush (with|line|the)\b": "; flush",
        # A drug that is named as the reason for another is not given.
        r"\b(instead of|in place of|to reverse|reversal of|allerg(y|ic) to) [a-z]+": " ",
        r"\bfor (suspected )?[a-z]+[ -](overdose|toxicity|reversal|withdrawal|allergy|induced [a-z]+)\b": " ",
    }.items()
]
NEXT_STEP = re.compile(r";|\b(?:then|followed by|before|after|prior to)\b")
LOCAL_FORM = re.compile(
    r"\b(ophth\w*|otic|(eye|ear) ?(drops?|gel)|op (soln|susp)|cream?|crm|oint(ment)?|lotion|lotn|shampoo|topical"
    r"|creme|salbe|augentropfen)\b"
)
GEL = re.compile(r"\bgel\b")
GEL_THAT_IS_TAKEN = re.compile(r"\b(rect\w*|re|pr|oral\w*|po|buccal|oromucosal|nasal|caps?\w*|tab\w*|liqui\w*|soft)\b")
GELS_FOR_SEIZURES = frozenset({"diazepam", "diastat", "midazolam"})
RECTAL_OINTMENT = re.compile(r"\b(re|rectal|anal) oint|\boint(ment)?\b.{,20}\b(rectal|anal)")
THROUGH_THE_SKIN = re.compile(r"\b(patch|patches|transdermal|td|ptch|ptwk|pt24|pt72|\w*pflaster)\b")
ABSORBED_FROM_ANY_FORM = frozenset({"nitroglycerin", "oxybutynin", "fentanyl", "buprenorphine"})
MADE_AS_PATCHES = ABSORBED_FROM_ANY_FORM | {"clonidine", "asenapine"}
LINE_CARE = re.compile(r"\b(flush\w*|(hep)?lock|dwell|prime|priming)\b")
THROMBOLYTICS = frozenset({"alteplase", "reteplase", "streptokinase", "tenecteplase", "urokinase"})
UNBLOCKING = re.compile(r"\b(cathflo|clearance|declot\w*|intracatheter|picc|(?<![.,])[12] ?mg(?! ?/ ?(ml|h|kg)))\b")
"""A thrombolytic that clears a catheter stays in it. Alteplase is then given as 1 or 2 mg."""
BRAND_IN_BRACKETS = re.compile(r"[(\[](?![a-z -]{,60}\b(with|and|plus)\b)[a-z -]{1,60}[)\]]")
LONGEST_ABBREVIATION = 3
SHORTEST_RESPELT = 6
JOINED_SALT = re.compile(
    r"(?:(?:di|hemi|mono|hydrogen)?(?:hydro(?:chlorid|bromid)|hcl|sulfat|sulphat|tartrat|citrat|maleat|succinat"
    r"|fumarat|mesilat|besilat|phosphat|acetat|decanoat|nitrat|chlorid|etexilat)e?|natrium|kalium|calcium)$"
)


@dataclass(frozen=True)
class Vocabulary:
    ingredients: dict[str, frozenset[str]]  # of each name: those that are in a class, so often none
    classes: dict[str, frozenset[str]]  # of each such ingredient
    leading: frozenset[str]
    doubtful: frozenset[str]
    diluents: frozenset[str]
    neutral: frozenset[str]
    ordinary: frozenset[str] = frozenset()


def read_table(name: str) -> str:
    return files("schemas.codes").joinpath(name).read_text(encoding="utf-8")


def read_rows(name: str) -> dict[str, frozenset[str]]:
    """The ingredients of each key, from lines of ingredients joined by slashes, a tab, and keys. "-" is none."""
    table: dict[str, frozenset[str]] = {}
    for line in read_table(name).splitlines():
        if not line.startswith("#"):
            ingredients, keys = line.split("\t")
            table |= dict.fromkeys(keys.split(), frozenset(ingredients.split("/")) - {"-"})
    return table


def written_vocabulary() -> Vocabulary:
    """The two tables that are written, without those that are generated from them."""
    words = {kind: frozenset(text.split()) for kind, text in tomllib.loads(read_table("drug_words.toml")).items()}
    ingredients: dict[str, frozenset[str]] = dict.fromkeys(words["products"], frozenset())
    classes: dict[str, frozenset[str]] = {}
    for drug_class, entries in tomllib.loads(read_table("drug_classes.toml")).items():
        for entry in entries.split():
            names = entry.split("/")
            classes[names[0]] = classes.get(names[0], frozenset()) | {drug_class}
            for name in names:
                ingredients[name] = ingredients.get(name, frozenset()) | {names[0]}
    return Vocabulary(ingredients, classes, words["leading"], words["doubtful"], words["diluents"], words["neutral"])


@cache
def vocabulary() -> Vocabulary:
    written = written_vocabulary()
    ordinary = (line for line in read_table("ordinary_words.txt").splitlines() if not line.startswith("#"))
    return replace(
        written,
        ingredients=read_rows("drug_names.tsv") | written.ingredients,
        ordinary=frozenset(" ".join(ordinary).split()),
    )


def plain_text(label: str) -> str:
    """Return the text in lower case, without accents, and with shorthand spelt out."""
    if not label.isascii():
        label = "".join(filterfalse(unicodedata.combining, unicodedata.normalize("NFKD", label)))
    text = " ".join(label.lower().replace("\N{GREEK SMALL LETTER MU}", "mc").split())
    return _spelt_out(text) if text.islower() else text


@lru_cache(8)  # one label is looked at several times in a row
def _spelt_out(text: str) -> str:
    for pattern, meaning in REWRITES:
        text = pattern.sub(meaning, text)
    return text


def words_of(text: str, known: Vocabulary) -> list[str]:
    """The runs of letters. Two that make one name, as "ms contin" does, are joined by a hyphen."""
    words: list[str] = []
    for word in re.findall(r"[^\W\d_]+", text):
        pair = f"{words[-1]}-{word}" if words else ""
        if pair in known.ingredients or pair in known.diluents:
            words[-1] = pair
        else:
            words.append(_in_english(word, known))
    return words


def _in_english(word: str, known: Vocabulary) -> str:
    """German, Dutch and the Nordic languages drop a name's final e, and join its salt to it: Morphinsulfat."""
    if len(word) < SHORTEST_RESPELT or word in known.ingredients or word in known.ordinary or word in known.neutral:
        return word
    if f"{word}e" in known.neutral:
        return f"{word}e"
    stem = JOINED_SALT.sub("", word)
    spellings = (f"{word}e", stem, f"{stem}e") if len(stem) >= SHORTEST_RESPELT else (f"{word}e",)
    return next((one for one in spellings if one in known.ingredients), word)


def is_local(text: str) -> bool:
    """A gel is for the skin, unless it is a capsule or a way to give a drug for seizures."""
    is_gel = GEL.search(text) and not GEL_THAT_IS_TAKEN.search(text) and not {*text.split()} & GELS_FOR_SEIZURES
    return bool(is_gel or LOCAL_FORM.search(text)) and not THROUGH_THE_SKIN.search(text)


def is_line_care(text: str, is_thrombolytic: bool = False) -> bool:
    return bool(LINE_CARE.search(text) or (is_thrombolytic and UNBLOCKING.search(text)))


def passes_the_skin(ingredients: str, label: str) -> bool:
    """Whether a drug whose route is the skin still reaches the body. Patches are often charted as topical."""
    text = plain_text(label)
    return bool(THROUGH_THE_SKIN.search(text)) or not MADE_AS_PATCHES.isdisjoint(re.findall("[a-z]+", ingredients))


def systemic_ingredients(text: str, known: Vocabulary, coded: frozenset[str] = frozenset()) -> set[str]:
    """The ingredients in a class that reach the body. Those that a code gave, `coded`, belong to the first step.

    Each step is read alone, so the flush in "heparin 5000 units, then flush" does not hide the dose.
    """
    found: set[str] = set()
    for number, step in enumerate(NEXT_STEP.split(text)):
        named = {one for word in words_of(step, known) for one in known.ingredients.get(word, ())}
        if number == 0:
            named |= coded
        if is_local(step):
            named &= frozenset() if RECTAL_OINTMENT.search(step) else ABSORBED_FROM_ANY_FORM
        if "heparin" in named and is_line_care(step):
            named.discard("heparin")
        if named & THROMBOLYTICS and is_line_care(step, is_thrombolytic=True):
            named -= THROMBOLYTICS
        found |= named
    return found


def names_a_product(text: str, known: Vocabulary) -> bool:
    """Whether the text names a product and holds no strange word, which could be a second drug."""
    words = [word for word in words_of(text, known) if word not in known.neutral]
    if known.doubtful.intersection(words):
        return False
    if words and all(word in known.diluents for word in words):
        return True
    # In "metformin (Diabex)" what is in brackets is taken for a brand of what stands before it.
    return any(is_product(words_of(one, known), known) for one in (text, BRAND_IN_BRACKETS.sub(" ", text)))


def is_product(words: list[str], known: Vocabulary) -> bool:
    others = [word for word in words if word not in known.ingredients]
    if words and words[0] in known.leading:
        others.remove(words[0])
    harmless = (known.neutral, known.diluents, known.ordinary)
    return len(others) < len(words) and all(
        len(word) <= LONGEST_ABBREVIATION or any(word in table for table in harmless) for word in others
    )
