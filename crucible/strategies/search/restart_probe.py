"""A probe of whether the policy restarts its solution when a prefix is re-prompted. It chooses no answer.

Its evidence is `FIRST_STEP_COUNT` first steps, a prefix of `n` steps, and two next steps for that prefix: one that
continues its token ids, and one after the prefix was rendered as a closed chat turn.
"""

from crucible.core import Choice, Tools, Trace

FIRST_STEP_COUNT = 8


async def restart_probe(tools: Tools, n: int) -> Choice:
    evidence = await tools.step([Trace()] * (FIRST_STEP_COUNT + 1))
    while len(evidence[-1].keys) < n and not evidence[-1].finished:
        evidence += await tools.step(evidence[-1:])
    if not (prefix := evidence[-1]).finished:
        evidence += await tools.step([prefix]) + await tools.reprompt([prefix])
    return Choice((), tuple(evidence))
