#import "../style.typ": *

= Harnesses

A harness gives one frozen model several roles. In `gvr` it writes an answer, verifies it in a fresh context, and revises
or restarts after a rejection. Variants add research calls, a plan, or a probability and reasons in the feedback. In
`value_tool` the solver may ask a fresh verifier how likely its work is to succeed. Verdicts and tool calls are constrained
to fixed options. Every role's reading and writing is on the bill, under one cap of #num("harnesses.cap") generated tokens.
A single call may write #num("harnesses.max_tokens"), and that is the limit which these runs meet. The arms and their ids follow the project `Asap7772/value_as_tool`; the prompts are ours.

#num("harnesses.policy") runs each arm on SVAMP, beside a vote of up to #num("harnesses.pool") samples.
#num("harnesses.progress")
No claim was fixed for it, and its intervals are not widened for their number.

`direct` is right #num("harnesses.direct") of the time. It is one draw for each problem, where the voting line starts from
the mean of many, #num("harnesses.one_sample"), and ends at #num("harnesses.full_vote"). The other arms cost
#num("harnesses.least") to #num("harnesses.most") times as much as `direct`. Take those that do not see the
reference. Against `direct`, #num("harnesses.over_direct"). Against voting at matched compute, #num("harnesses.over_voting").

#plot("harnesses", "Accuracy against FLOPs for each harness, over the voting line")[
  Each harness over the voting line. Hollow marks are privileged: their verifier reads SVAMP's equation and answer, and
  is free to pass the answer on.
]

#tabled("harnesses.gains")[
  Accuracy of the first candidate and of the returned one, cost, and paired differences in points. The arms that start
  level with `direct` share its draw.
]

The largest losses are there before any verifier has read a word. The value tool's notice, the research notes and the plan
each change the solver's prompt, and its first candidate is then right less often.

In `gvr`, the verifier accepts #num("harnesses.accepts_right") of right candidates and #num("harnesses.accepts_wrong") of
wrong ones. The gap is #num("harnesses.discerns") points, where a verifier that guessed would have none. With the reference
in hand it is #num("harnesses.discerns_with_reference"). After a rejection in `gvr`, the next candidate fixes
#num("harnesses.fixes") of wrong answers and breaks #num("harnesses.breaks") of right ones.

#tabled("harnesses.behaviour")[
  Candidates accepted, and answers fixed and broken by the next candidate, with intervals over problems. Arms share their
  equal calls, so the rows are not independent.
]

In `value_tool`, the tool states a mean chance of #num("harnesses.stated")%, and #num("harnesses.solved")% of its queries belong to
trajectories that end right. Its Brier score is #num("harnesses.brier"). That minus the score of always stating the share
that ended right is #num("harnesses.excess"). Above zero, the tool is the worse.

#plot("value_tool", "Stated chance of success against the share that ended right")[
  The value tool's calibration in both its arms. Numbers count the queries in each band.
]

#tabled("harnesses.statuses")[
  How the trajectories ended: accepted, at the cycle limit or completed; or, counted as unsolved, with a malformed reply, a
  spent budget, a full context or a failed call. The last column counts returned answers that the limit on a call cut off.
]

== What these arms do not measure

A small model can keep the protocol and miss its point. We saw the following after the first problems were scored, and kept
the prompts.

- *The solver acts out the tool.* In `value_tool`, #num("harnesses.names_tool") of returned answers hold the tool's name, often
  with an invented verdict after the answer. The real tool reads such verdicts too. It is offered only between turns, so it
  mostly reads a finished answer, and later turns often repeat that answer word for word.
- *The digit contradicts its reasons.* The tool must reply with one digit, and #num("harnesses.low_digits") of its replies are
  zero or one. Where reasons are asked for, those beside such a digit often call the work right. Without these replies, the excess Brier score is #num("harnesses.excess_of_others").
- *The planner solves the problem.* It is told not to, but #num("harnesses.plan_has_sum") of its plans hold a worked sum. That
  arm therefore says little about planning.
- *The writer answers its own question.* In `gvr_subagents` the research notes come after the problem, and some answers end
  on a research question.
- *Text after the answer misleads the grader.* It skips a labelled question or confidence, and otherwise takes the last answer
  that it finds, which overstates the losses of the arms that write on. `docs/harnesses.md` has a model's count of these misreadings.

== Proofs

A proof is marked by a model that sees the reference and the guidelines, and does not know the arm. Before it may feed a
claim, that judge marks #num("proofs.rated") proofs of IMO-ProofBench problems, which DeepSeek
released with their ratings. A proof past its context goes unjudged, and is never cut. Few of the proofs are flawed, so only a judge
well above chance can be shown to be.

#num("proofs.small") #num("proofs.large")

The three experiments of `value_as_tool` are studies here, on IMO-ProofBench and ProofBench. #num("proofs.progress")

#if has("proofs.lacking") [
  #tabled("proofs.lacking", words: 2)[
    What is still to record, from a dry run. These are estimates of cost, and no results. #num("proofs.basis")
  ]
]

#if has("proofs.points") [#tabled("proofs.points", words: 2)[The share of proofs given full marks.]]
