"""A live journey about floats, with a scripted model. Every text from the learner or the model contains markup."""

import json

from crucible.lab.journey import DIAGNOSTIC, LIVE_LAB
from crucible.lab.live import LiveProvider
from crucible.lab.session import JourneySession, create_live_journey
from crucible.sandbox.scripts import DEFAULT_SANDBOX

MARKUP = "<img src=x onerror=document.title='ran'>"
UNSAFE_TEXT = f"{MARKUP}</script> $x$ **b** {{{{ 7*7 }}}} \"'''\\n é"
MATERIAL = (
    "Sums of floats\n\nAddition is associative. Computers store real numbers as floats,\nand each operation rounds. "
    f"A compiler that reorders a sum is said to leave its value alone. {UNSAFE_TEXT}"
)
CODE = f"""import json
# {MARKUP}
left, right = (1e16 + 1.0) + 1.0, 1e16 + (1.0 + 1.0)
print(json.dumps({{"gap": right - left, "integers_agree": (10**16 + 1) + 1 == 10**16 + (1 + 1)}}))
"""


def make_atlas_reply(**changes):
    def make_concept(passage, label, **extra_fields):
        return {"passage": passage, "label": label, "note": f"A note. {UNSAFE_TEXT}", **extra_fields}

    reply = {
        "claims": [make_concept(2, "Order does not matter"), make_concept(4, MARKUP)],
        "prerequisites": [make_concept(3, "Floats", claim=1)],
        "assumptions": [make_concept(5, "Floats are reals", claim=2)],
        "boundaries": [make_concept(3, "Rounding", claim=1)],
        "question": f"Does the order of a sum of three floats matter? {UNSAFE_TEXT}",
    }
    return json.dumps(reply | changes)


def make_experiment(**changes):
    return {
        "purpose": f"Add three numbers in two orders. {UNSAFE_TEXT}",
        "constraints": [UNSAFE_TEXT],
        "outputs": [
            {"name": "gap", "type": "number", "meaning": f"The sums' difference {MARKUP}"},
            {"name": "integers_agree", "type": "boolean", "meaning": "Whether exact sums agree"},
        ],
        "code": CODE,
        "invariants": [{"statement": f"Integers are exact. {MARKUP}", "test": "integers_agree == true"}],
        "expectations": ["gap == 0", "gap > 0", "gap > 1000"],
    } | changes


def make_design_reply(**changes):
    weights = {"Floats are real numbers.": 6, f"Each step rounds. {UNSAFE_TEXT}": 2, "Errors are huge.": 2}
    hypotheses = [
        {"statement": statement, "weight": weight, "evidence_for": UNSAFE_TEXT, "evidence_against": UNSAFE_TEXT}
        for statement, weight in weights.items()
    ]
    return json.dumps({"hypotheses": hypotheses, "experiment": make_experiment(**changes)})


def make_revision(hypothesis, effect, observation="gap"):
    return {"hypothesis": hypothesis, "observation": observation, "effect": effect, "reason": UNSAFE_TEXT}


def make_inconclusive_reply():
    transfer = {
        "setting": UNSAFE_TEXT,
        "question": "Will a parallel sum repeat?",
        "options": ["Always", MARKUP, "Never"],
    }
    return json.dumps({"not_proved": [UNSAFE_TEXT], "transfer": transfer | {"answer": 2, "explanation": UNSAFE_TEXT}})


def make_conclusion_reply(*revisions):
    revisions = revisions or [make_revision(1, "weakens"), make_revision(2, "supports"), make_revision(3, "weakens")]
    return json.dumps({"revisions": revisions, "distinction": UNSAFE_TEXT} | json.loads(make_inconclusive_reply()))


VALID_REPLIES = (make_atlas_reply(), make_design_reply(), make_conclusion_reply())


class ScriptedModel:
    destination = "a script"

    def __init__(self, *replies):
        self.replies, self.requests = list(replies), []

    def generate_reply(self, request):
        self.requests.append(request)
        return self.replies.pop(0)


def create_live_session(*replies, path=None):
    journey = create_live_journey(MATERIAL, f"Know when order matters. {UNSAFE_TEXT}")
    return JourneySession(journey, LiveProvider(ScriptedModel(*replies)), path)


def advance_to_stage(session, stage):
    while session.journey.stage < stage:
        if session.journey.stage == DIAGNOSTIC and not session.journey.prediction:
            session.lock_prediction(f"It never matters. {UNSAFE_TEXT}", 80, 0 if session.journey.checked else None)
        session.run_experiment(DEFAULT_SANDBOX) if session.journey.stage == LIVE_LAB else session.advance_stage()
    return session
