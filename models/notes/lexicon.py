"""Groups of words that play one part in an account of a fall.

The screen learns a weight for each group and each pair of groups, so "sprawled on the lino" is caught by what it
learned from "lying on the floor".
"""

GROUPS = {
    "fell": "fell fallen falling fel felll fof uwf glf tumble tumbled tumbles toppled topple spill cropper headlong",
    "fall": "fall faller",
    "falls": "falls",
    "prevention": """risk risks precaution precautions prevention prevent preventing bundle protocol education leaflet
        score scale screen assessment armband wristband asleep""",
    "negation": "no not nil denies denied without free never",
    "descent": """slid slide slides sliding slipped slip slips slipping slithered tripped trip tripping stumbled
        stumble collapsed collapse collapsing crumpled crumbled slumped sank sunk sagged keeled pitched tipped tipping
        overbalanced overturned dropped drop dropping rolled roll rolling landed landing lands plopped flopped crashed
        crashing buckled buckling skidded plunged plummeted tumbling toppling faceplanted fainted faints syncope
        syncopal syncopized vasovagal blacked knocked thrown ejected flipped spilled spilt capsized wiped""",
    "lowering": "lowered lower lowering eased ease easing guided assisted helped descent controlled",
    "ground": """floor floors flr fl flor foor floo flooor flooring ground grnd deck lino linoleum vinyl tile tiles
        tiled carpet carpeting rug mat mats matt crashmat floormat concrete pavement sidewalk tarmac asphalt grass
        lawn gravel paving path""",
    "posture": """lying laying lay laid lain sitting sat seated kneeling knelt crawling crawled sprawled sprawling
        prone supine curled wedged crouched crouching huddled heap fours facedown splayed spreadeagled flat
        propped""",
    "finding": "found finds find fnd fd foudn discovered discovers noted observed seen saw located came witnessed",
    "furniture": """bed bedside chair wheelchair wc recliner armchair commode bsc toilet loo stretcher trolley gurney
        cot crib table plinth couch sofa stool seat bench sling hoist lift rails rail bedrails locker nightstand sink
        basin radiator wall door walker frame zimmer rollator scales incubator bassinet""",
    "place": """bathroom br restroom washroom ensuite shower corridor hallway hall doorway dayroom lounge bay room
        stairs""",
    "body": "knees knee bottom buttocks backside bum butt rear behind tailbone hip head face side back elbow forehead",
    "impact": "hit hitting hits struck striking strike banged banging bumped bumping smacked cracked whacked",
    "noise": "thud thump crash bang clatter noise heard shout shouting yelling scream alarm unwitnessed",
    "balance": "balance footing lob legs feet gave giving lost missed misjudged",
    "recovery": "hoisted hoyer lifted picked scooped raizer hoverjack hovermatt elk camel uninjured unhurt",
    "beside": "beside next between under underneath beneath alongside against front foot near",
    "down": "down off over onto out backwards backward forwards forward sideways headfirst",
    "up": "up ended wound went took",
}
