#import "../style.typ": *

= Runs that others published

Nothing in this section was recorded here. A frozen stage read the published files and kept only aggregates, so replay
cannot recompute these figures, and no claim was fixed for them.

== A trained reward model

The project #link("https://github.com/satchmakua/crucible-ttc")[satchmakua/crucible-ttc] published Qwen2.5-1.5B-Instruct's
samples on #num("published.problems") problems of MATH-500, scored by Skywork's reward model of the same size, and one
sample each from Qwen2.5-7B-Instruct. @reported sets its figures beside ours. Its intervals treat the
#num("published.runs") runs as independent, and ours are over problems. Our grader disputes #num("published.disputed")
of its #num("published.samples") labels, so @conclusions tests each of its conclusions under both sets.
#num("published.standing")

The files count only generated tokens. Our FLOPs therefore leave out prompts and attention, and assume that the verifier
reads each generated token once.

#tabled("published.conclusions", columns: (1fr, auto, auto, auto))[
  The published conclusions, with the difference in points and its paired interval, which is not adjusted for their
  number. "Consistent" means that no difference is shown, and not that there is none.
] <conclusions>

#plot("skywork", "Accuracy against FLOPs for the published Qwen and Skywork run")[
  The published run, under its own labels. The star is the big model, under our grader's.
]

#tabled("published.reported")[
  Accuracy in percent, as reported on each pool's first samples; the same, recomputed; and the mean over all subsets.
  A vote also depends on how answers are read and ties are split.
] <reported>

== Stopping early on reasoning models

#link("https://github.com/jkomiyama/BoInf-code-publish")[Best-of-Infinity] published pools of answers and lengths from
reasoning models. We chose `adaptive`'s rule on two of its models' MATH-500 pools, and fixed it before scoring the others.
We did already know the range of results that a plain lead of two gives on all of them.
The aim was #num("published.aimed_saving") times fewer tokens than a vote of #num("published.cap") on those others, at a
loss of no more than #num("published.aimed_loss") points on any. #num("published.aim") They answer the same problems as
the two that chose the rule, and nearly all of those are easy for them.

The rule does less well on harder problems. On AIME it uses #num("published.aime_saving") times fewer tokens, and its largest
estimated loss is #num("published.aime_loss") points; with so few problems, the intervals allow far more. Under a lead of
three, the largest estimate there is #num("published.careful_loss"), with
#num("published.careful_saving") times fewer.

#plot("stopping", "Tokens saved against accuracy for four stopping rules")[
  Stopping rules against the full vote, with a mark for each model. The default stops at a lead of two, or at any lead
  once the vote has dragged on. The Beta rule waits until the leader is almost surely the likelier answer.
]

#tabled("published.stops", words: 2)[
  The default rule on each pool. Where few problems differ, the interval is widened for kinds of problem not seen.
]
