"""Tools whose steps are a game's moves, so that every search strategy can play a game unchanged."""

from collections.abc import Sequence
from dataclasses import replace

from crucible.core import Call, ChatTurn, FinishReason, GameStateRequest, OutputReference, Trace
from crucible.runtime.tools import RunTools
from crucible.strategies.harnesses.conversation import Conversation


class MoveTools(RunTools):
    async def sample(self, n: int) -> list[Trace]:
        traces = [Trace()] * n
        while indexes := [index for index, trace in enumerate(traces) if not trace.finished]:
            for index, extended in zip(indexes, await self.step([traces[index] for index in indexes]), strict=True):
                traces[index] = extended
        return traces

    async def step(self, traces: Sequence[Trace]) -> list[Trace]:
        await self._fetch_states(traces)
        moves = await self.chat([self._build_move_turn(trace) for trace in traces])
        extended = [
            Trace(trace.keys + move.keys, trace.parts + move.parts) for trace, move in zip(traces, moves, strict=True)
        ]
        await self._fetch_states(extended)
        return list(map(self._convert_move_to_step, extended))

    def _build_move_turn(self, trace: Trace) -> ChatTurn:
        state, config = self.game_states[trace], self.policy_config
        state_text = OutputReference(self._build_state_request(trace).key, state.text)
        conversation = Conversation.from_template(config.template, "\n\n", state_text)
        return ChatTurn("solver", conversation.messages, config.max_tokens, state.actions)

    def _convert_move_to_step(self, trace: Trace) -> Trace:
        """A reply that is not a legal action ends the trace, as if it had been truncated."""
        move = trace.parts[-1]
        finish_reason: FinishReason = "stop" if self.game_states[trace].actions else "end"
        if move.text not in self.game_states[trace.parent].actions:
            finish_reason = "refused" if move.finish_reason == "refused" else "cap"
        return Trace(trace.keys, (*trace.parts[:-1], replace(move, text=move.text + "\n", finish_reason=finish_reason)))

    def _build_state_request(self, trace: Trace) -> GameStateRequest:
        return GameStateRequest(trace.keys, self._reference_digest)

    async def _fetch_states(self, traces: Sequence[Trace]) -> None:
        new_traces = [trace for trace in dict.fromkeys(traces) if trace not in self.game_states]
        calls = [Call(self._build_state_request(trace), self.problem, trace) for trace in new_traces]
        self.game_states.update(zip(new_traces, await self._submit_and_charge("policy", calls), strict=True))
