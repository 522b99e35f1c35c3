"""The realistic hospitals' own codes, which are made up, and the site file that maps them."""

from functools import cache
from zlib import crc32

from models.simulation.codes import Code

FLOWSHEET = Code("FLOWSHEET", "Flowsheet data", "L")
CHEMISTRY = Code("LAB15", "Basic metabolic panel", "L")
BLOOD_COUNT = Code("LAB294", "Complete blood count", "L")
COAGULATION = Code("LAB320", "Coagulation", "L")

MORSE = Code("30400", "Falls score (MFS)", "L")
CAM = Code("30411", "Confusion assessment result", "L")
JHFRAT = Code("30420", "JHFRAT total", "L")
RASS = Code("30430", "RASS", "L")
CIWA = Code("30440", "CIWA-Ar", "L")
MOBILITY = Code("30450", "JH-HLM", "L")

# Rows that nothing wants, with their answers. Some are worded like rows that are wanted.
UNWANTED_ROWS: dict[Code, tuple[str, ...] | range] = {
    Code("31001", "Pain score", "L"): range(8),
    Code("31002", "Oxygen device", "L"): ("None (room air)", "None (room air)", "Nasal cannula"),
    Code("31003", "Braden total", "L"): range(12, 24),
    Code("31004", "Skin condition", "L"): ("Warm, dry", "Intact", "Bruising"),
    Code("31005", "Breath sounds", "L"): ("Clear", "Diminished", "Crackles"),
    Code("31006", "Bowel sounds", "L"): ("Active", "Hypoactive"),
    Code("31007", "Meal eaten, percent", "L"): range(0, 101, 25),
    Code("31008", "Oral intake, mL", "L"): range(0, 900, 60),
    Code("31009", "IV site", "L"): ("Clean, dry, intact", "Saline locked"),
    Code("31010", "Side rails up", "L"): range(1, 4),
    Code("31011", "Call light in reach", "L"): ("Yes",),
    Code("31012", "Fall precautions", "L"): ("Standard", "Bed alarm", "Non-slip socks"),
    Code("31013", "Fall armband on", "L"): ("Yes", "No"),
    Code("31014", "RASS goal", "L"): range(1),
}

EMERGENCY_SERVICE = "EM"
SERVICES = {"MED": "GIM", "GERIATRICS": "COTE", "ORTHOPAEDICS": "TANDO"}

_MAPS = {
    "service": {"GIM": "general_medicine", "COTE": "geriatrics", "TANDO": "orthopaedics", EMERGENCY_SERVICE: "other"},
    "observations": {MORSE.code: "morse", CAM.code: "cam"} | {row.code: "ignore" for row in UNWANTED_ROWS},
}


@cache
def product(drug: Code) -> Code:
    """Return a drug as a pharmacy system lists it, so that only its name says what it is."""
    return Code(str(100_000 + crc32(drug.code.encode()) % 900_000), drug.text.upper(), "L")


def site_file(queries: dict[str, str] | None = None, *, realistic: bool = True) -> str:
    """`queries` read the history, if it is written as tables. The tidy hospital has no local codes."""
    lines = [f"# The {'tables and codes' if queries else 'local codes'} of the simulated hospitals."]
    if queries:
        lines += ["", "[tables]", "simulated = true", *(f'{kind} = """{query}"""' for kind, query in queries.items())]
    for table, meanings in _MAPS.items() if realistic else ():
        lines += ["", f"[codes.{table}]", *(f'{code} = "{meaning}"' for code, meaning in meanings.items())]
    return "\n".join(lines) + "\n"
