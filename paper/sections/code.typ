#import "../style.typ": *

= Code, with a test as the verifier

We took the first #num("code.problems") problems of a seeded shuffle of the sanitized MBPP, a set of short Python tasks.
The prompt shows a problem's first assert, and a strategy may run that one. The verdict comes from the others. Programs
ran in a sandbox, with only the standard library and NumPy, and their results were compared outside their process. The cap of
#num("code.max_tokens") tokens cut off #num("code.truncated")% of the small model's samples, and #num("code.timeouts")
ran out of time.

One sample is right #num("code.one_sample") of the time. Among #num("code.pool"), picking one that passes the visible
test gives #num("code.best_of_n"), a vote #num("code.majority"), and the oracle #num("code.oracle").
#num("claims.tests_beat_voting") Voting is a weak rival here. Programs vote together only when they are the same but for
layout, comments and variables' names, and #num("code.with_agreement")% of the pools hold two that are.

The visible test can mislead. Of all samples, #num("code.pass_visible") pass it, and #num("code.misled") pass it and fail
the others. That is #num("code.misled_among_passes") of those that pass. The hidden asserts can mislead too:
#num("code.right_but_fails_visible") of the samples that count as right fail the visible one, so every accuracy here is somewhat
higher than if all the asserts were required.

One sample from the big model is right #num("code.big_one_sample") of the time, for #num("code.big_flops") TFLOPs. The
small model's best of #num("code.pool") by the visible test costs #num("code.flops"), and differs from it by
#num("code.against_big") points. That comparison was not fixed in advance, and carries no verdict.

#plot("code", "Accuracy against FLOPs on code")[
  The small model on code, and one sample from the big one (star). Running a test is billed for its processor time.
] <code>
