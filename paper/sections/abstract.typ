#import "../style.typ": *

#heading(numbering: none)[Abstract]

A frozen language model can be made more accurate by sampling it many times and choosing among the answers. A
verifier may choose better than a vote, but it costs compute that could have bought more samples. We put both on one
axis of FLOPs. On #num("curve.problems") SVAMP word problems, #num("curve.policy") is right
#num("curve.one_sample") of the time with one sample, and #num("curve.full_vote") with a vote of
#num("curve.pool"). Fitted over that range, the exchange rate is #num("exchange.svamp_majority") points for each doubling of compute.
#num("claims.judge_same_samples") The judge multiplies the bill by #num("judge.judge_price").
#num("claims.judge_matched_compute") We also let a verifier steer the policy step by step.
#num("claims.beam_beats_best_of_n") #num("claims.mcts_beats_best_of_n") #num("claims.small_beats_big")
On code, the verifier can be a test. #num("claims.tests_beat_voting") Of #num("harnesses.rivals") harnesses in which the
larger model checks and revises its own answer, #num("harnesses.ahead") beat voting at equal FLOPs and #num("harnesses.behind") lost; no claim
was fixed for them. Last, we try a rule that picks a domain's strategy from
two measured terms. #num("claims.frontier")
#if has("frontier.unseen") [Without the domain whose results we already knew, that is #num("frontier.unseen_gain").]
Every number here is rebuilt offline from recorded
model calls.

#tabled("claims.verdicts", words: 4, columns: (1.15fr, 1.35fr, auto, 0.9fr))[
  The claims. Each was fixed with its test before its runs were recorded, except that the last reuses those on word
  problems. Intervals on claims, here and in the
  text, are at #num("claims.confidence")%, which allows for all #num("claims.count"). Other intervals are at
  #num("curve.confidence")%.
] <claims>

#plot("curve", "Accuracy against FLOPs for voting, two judged strategies and the oracle")[
  Accuracy against compute. Hollow markers show a judged strategy at the cost of its samples alone, and arrows move it
  right by the verifier's own compute. Bands are intervals over problems; small numbers count the samples in a vote.
  The oracle sees the reference and is a ceiling.
] <curve>
