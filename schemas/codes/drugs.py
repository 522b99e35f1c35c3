"""Drug classes that raise the risk of a fall or of bleeding, by ATC code, RxNorm code and ingredient name.

The ATC groups of fall-risk drugs follow doi:10.1186/s41512-023-00158-w.
"""

import re
from functools import cache
from importlib.resources import files
from typing import Literal

DrugClass = Literal[
    "benzodiazepine",
    "hypnotic",
    "antipsychotic",
    "opioid",
    "antidepressant",
    "antiepileptic",
    "diuretic",
    "antihypertensive",
    "vasodilator",
    "muscle_relaxant",
    "bladder",
    "antihistamine",
    "anticoagulant",
    "antiplatelet",
]
SEDATIVES = frozenset({"benzodiazepine", "hypnotic", "antipsychotic", "opioid"})
ANTITHROMBOTICS = frozenset({"anticoagulant", "antiplatelet"})

# The longest prefix decides. Lithium and melatonin sit among the sedatives in ATC, and are not counted as such.
ATC: dict[str, DrugClass | None] = {
    "N05BA": "benzodiazepine",
    "N05CD": "benzodiazepine",
    "N03AE": "benzodiazepine",
    "N05C": "hypnotic",
    "N05CH01": None,
    "N05A": "antipsychotic",
    "N05AN": None,
    "N02A": "opioid",
    "N06A": "antidepressant",
    "N03": "antiepileptic",
    "C03": "diuretic",
    "C02": "antihypertensive",
    "C07": "antihypertensive",
    "C08": "antihypertensive",
    "C09": "antihypertensive",
    "C01D": "vasodilator",
    "M03BX": "muscle_relaxant",
    "G04BD": "bladder",
    "G04CA": "bladder",
    "R06AA": "antihistamine",
    "R06AB": "antihistamine",
    "R06AD": "antihistamine",
    "B01A": "anticoagulant",
    "B01AC": "antiplatelet",
}
ATC_SHAPE = re.compile(r"[A-Z]\d\d[A-Z]{1,2}(\d\d)?")

# A brand or another spelling follows its ingredient after a slash.
NAMES: dict[DrugClass, str] = {
    "benzodiazepine": """alprazolam/xanax bromazepam chlordiazepoxide/librium clobazam clonazepam/klonopin/rivotril
        clorazepate diazepam/valium estazolam flunitrazepam flurazepam lorazepam/ativan lormetazepam midazolam/versed
        nitrazepam oxazepam/serepax quazepam temazepam/restoril triazolam""",
    "hypnotic": """butabarbital butalbital chloral clomethiazole daridorexant dexmedetomidine eszopiclone/lunesta
        lemborexant ramelteon secobarbital suvorexant tasimelteon zaleplon zolpidem/ambien/stilnox zopiclone/imovane""",
    "antipsychotic": """amisulpride aripiprazole/abilify asenapine brexpiprazole cariprazine chlorpromazine clozapine
        droperidol flupentixol fluphenazine haloperidol/haldol/serenace iloperidone levomepromazine loxapine
        lumateperone lurasidone molindone olanzapine/zyprexa paliperidone perphenazine pimavanserin pimozide
        prochlorperazine quetiapine/seroquel risperidone/risperdal thioridazine thiothixene trifluoperazine
        ziprasidone/geodon zuclopenthixol""",
    "opioid": """alfentanil benzhydrocodone buprenorphine butorphanol codeine/codamol diamorphine
        dihydrocodeine/dydramol fentanyl/duragesic hydrocodone/norco/vicodin hydromorphone/dilaudid levorphanol
        meperidine/pethidine/demerol methadone morphine/oramorph nalbuphine opium
        oxycodone/oxycontin/oxynorm/percocet/endone/targin oxymorphone pentazocine sufentanil tapentadol/palexia
        tramadol/ultram""",
    "antidepressant": """amitriptyline amoxapine bupropion citalopram clomipramine desipramine desvenlafaxine dosulepin
        doxepin duloxetine escitalopram fluoxetine fluvoxamine imipramine levomilnacipran maprotiline milnacipran
        mirtazapine nortriptyline paroxetine phenelzine protriptyline sertraline trazodone trimipramine venlafaxine
        vilazodone vortioxetine""",
    "antiepileptic": """brivaracetam cannabidiol carbamazepine cenobamate eslicarbazepine ethosuximide felbamate
        fenfluramine gabapentin lacosamide lamotrigine levetiracetam/keppra methsuximide oxcarbazepine perampanel
        phenobarbital phenytoin pregabalin/lyrica primidone rufinamide stiripentol tiagabine topiramate
        valproate/valproic/divalproex vigabatrin zonisamide""",
    "diuretic": """amiloride bendroflumethiazide bumetanide chlorothiazide chlorthalidone/chlortalidone eplerenone
        ethacrynic finerenone furosemide/frusemide/lasix hydrochlorothiazide/hctz indapamide metolazone spironolactone
        torsemide/torasemide triamterene""",
    "antihypertensive": """acebutolol aliskiren amlodipine atenolol azilsartan benazepril betaxolol bisoprolol
        candesartan captopril carvedilol clonidine diltiazem doxazosin enalapril eprosartan felodipine fosinopril
        guanfacine hydralazine irbesartan isradipine labetalol lercanidipine lisinopril losartan methyldopa metoprolol
        minoxidil moexipril moxonidine nadolol nebivolol nicardipine nifedipine nimodipine nisoldipine olmesartan
        perindopril prazosin propranolol quinapril ramipril sotalol telmisartan terazosin trandolapril valsartan
        verapamil""",
    "vasodilator": "isosorbide nicorandil nitroglycerin/trinitrate",
    "muscle_relaxant": "baclofen carisoprodol cyclobenzaprine methocarbamol tizanidine",
    "bladder": "alfuzosin darifenacin fesoterodine mirabegron oxybutynin solifenacin tamsulosin tolterodine trospium",
    "antihistamine": """brompheniramine chlorpheniramine/chlorphenamine cyclizine dimenhydrinate
        diphenhydramine/benadryl doxylamine hydroxyzine meclizine promethazine""",
    "anticoagulant": """acenocoumarol apixaban/eliquis argatroban betrixaban bivalirudin dabigatran/pradaxa
        dalteparin/fragmin desirudin edoxaban enoxaparin/lovenox/clexane fondaparinux heparin rivaroxaban/xarelto
        tinzaparin warfarin/coumadin""",
    "antiplatelet": "aspirin/acetylsalicylic cilostazol clopidogrel/plavix dipyridamole prasugrel ticagrelor",
}
INGREDIENTS = {
    spelling: (entry.split("/")[0], drug_class)
    for drug_class, entries in NAMES.items()
    for entry in entries.split()
    for spelling in entry.split("/")
}
RXNORM_OID = "2.16.840.1.113883.6.88"
NOT_SYSTEMIC = re.compile(r"\b(flush|ophthalmic|eye drops?|cream|shampoo)\b")


@cache
def rxnorm_ingredients() -> dict[str, str]:
    """The ingredients of each RxNorm product in the drug value sets of measure CMS1017."""
    lines = files("schemas.codes").joinpath("rxnorm.tsv").read_text().splitlines()
    return {code: names for names, codes in (line.split("\t") for line in lines) for code in codes.split()}


def identify_drug(code: str, label: str, system: str) -> tuple[str, tuple[DrugClass, ...]]:
    """The ingredients that matter and their classes. Both are empty for any other drug."""
    words = f"{code} {label}".lower()
    if NOT_SYSTEMIC.search(words):
        return "", ()
    if "rxn" in system.lower() or system.endswith(RXNORM_OID):
        words += " " + rxnorm_ingredients().get(code, "")
    found = sorted({INGREDIENTS[word] for word in re.findall(r"[a-z]+", words) if word in INGREDIENTS})
    if found:
        return "/".join(name for name, _ in found), tuple(sorted({drug_class for _, drug_class in found}))
    if ATC_SHAPE.fullmatch(code):
        drug_class = next((ATC[code[:n]] for n in (7, 5, 4, 3) if code[:n] in ATC), None)
        if drug_class:
            return label.lower().split(" ")[0] or code, (drug_class,)
    return "", ()
