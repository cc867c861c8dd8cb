#import "../style.typ": *

= Where search pays

One hypothesis holds that two terms of a domain predict the best split between what a model has learned and what it searches
for. _Residual search_ is the logarithm of the draws needed to reach a right answer. _Verification advantage_ is the
logarithm of one plus the cost of a draw over the cost of judging it, discounted by the verifier's measured errors. A program
is billed a fixed amount a call, its processor time rounded up, and the intervals do not allow for that choice. Both come from a pilot of #num("frontier.pilot") problems, and the quadrant is the advice.
The terms and the rule were fixed before any domain was scored, but after the word problems' and the code's results were known.

The map has #num("frontier.domains") places: word problems, harder mathematics, code, fact recall, debate, and two
generated games that are each run in three ways. Of their pilots, #num("frontier.placed") are recorded. The terms belong to a
domain and a policy together. The policy is the small model everywhere but on MATH-500, where it is the big one, so that point
is not comparable with the rest.

#hinted-plot("frontier", "frontier.hints", "Verification advantage against residual search, for each domain")[
  The frontier, with intervals over each pilot's problems. Colour is the predicted choice. An arrow, where both of its ends
  are recorded, shows what a checker or a game's harness moved. The advantage is measured on finished answers, so it does
  not count feedback between moves.
]

#tabled("frontier.terms", words: 6)[
  The terms, in bits. Residual search is a lower bound where some problem had no right draw. Such a bound rises with the
  number of draws, and a game has more than its free text, so an arrow between two bounds need not show a change.
  The observed best may lead by less than the noise.
]

At a fixed budget, the choices are one answer of the bigger model, voting, best-of-N and step search. A domain is scored, beyond its pilot, only where all four are recorded. The claim needs
#num("frontier.fewest") such domains, and has #num("frontier.scored"). #num("claims.frontier")

#if has("frontier.regrets") [
  The rule named the best choice in #num("frontier.named") of them, and its mean regret is #num("frontier.rule") points. The best
  constant choice gives up #num("frontier.constant"). Running every choice on the pilot and following the winner, which needs no
  hypothesis, gives up #num("frontier.pilot_winner").
  #if has("frontier.unseen") [
    The word problems are no fair test, since their results were known. On the other #num("frontier.unseen") domains, the rule's
    gain over the best constant choice is #num("frontier.unseen_gain") points, with an interval over domains at the claims' level.
  ]

  #tabled("frontier.accuracies")[Each choice's accuracy beyond the pilot. Their costs differ, within the budget.]

  #tabled("frontier.regrets")[Regret, in points of accuracy.]

  #tabled("frontier.sizes")[The budget, in answers of the bigger model, and each search's size and share of it.]
]

#if has("frontier.largest") [
  Sizes come from a coarse grid. On the floorplan, the best of #num("frontier.largest") costs #num("frontier.largest_share")% of the
  budget, and is right #num("frontier.largest_accuracy") of the time.
]

#if has("frontier.recall_big_bare") [
  Facts have hardly any steps: #num("frontier.recall_stepped") of the widest beam's #num("frontier.recall_answers") answers have a
  second. Step search there is in effect a weighted vote.
  The domain may also turn on its prompt, which asks for the number alone. The bigger model obeys in
  #num("frontier.recall_big_bare") of its replies, and the small one in #num("frontier.recall_small_bare"). The bigger model's
  bare numbers are right #num("frontier.recall_big_number") of the time, and its other replies
  #num("frontier.recall_big_sentence"). So it does not show which model knows more, and under another prompt its
  best choice might not be the rule's. We noticed this after scoring, and kept the prompt.
]

Nothing is trained here, so model size stands in for training, at the token counts on the models' cards.

#tabled("frontier.payback")[
  The queries after which the bigger model's extra training is repaid, against the small model's cheapest search of equal
  accuracy. Where no recorded search gets there, the figure is an upper bound. "Never" means that the small model gets
  there for no more than the bigger one's answer costs.
]

== Games

One game reaches a target from given numbers, and the other places blocks under a bound on their wires. As a game, the
policy picks among the legal moves, and the search gets feedback after each. A random policy in the same harness shows what
that structure achieves with no model.

#tabled("frontier.ways", words: 3)[Each game, in each way. The random policy's cost is that of the game's programs.]

#tabled("frontier.contrasts", words: 2)[
  Paired differences in points, with the checker on both sides. Equal FLOPs are those of the second side. Free text is drawn at a
  temperature of #num("frontier.free_temperature") and moves at #num("frontier.moves_temperature"), so the first contrast, like
  the map's arrows, mixes that with the harness.
]

Random play is a low bar. After scoring, we tried always making the first legal move. In one play, with no model, that solves
#num("frontier.target_first") of the targets and #num("frontier.floorplan_first") of the floorplans, where it packs the blocks
into a corner. So a lead over random play may be no more than a liking for small coordinates. Both games are small enough to solve
by trying every play, and no policy without a model is among the choices that the rule is scored on.

#plot("floorplans", "Placements of blocks on a grid, with their wires")[
  The first floorplan, as each recorded way answered it.
]

#if has("frontier.target_good") and has("frontier.floorplan_good") [
  Take the moves that the model thought more likely than all others together. The target has #num("frontier.target_count"), with a
  mean probability of #num("frontier.target_sure"). Of these, #num("frontier.target_good") left the game winnable, as would
  #num("frontier.target_chance") of random moves in the same states. The floorplan has #num("frontier.floorplan_count"), at
  #num("frontier.floorplan_sure"): #num("frontier.floorplan_good") left it winnable, against #num("frontier.floorplan_chance").
]

#if has("frontier.moves") [
  #plot("moves", "The probability of a move against the share of games that could still be won")[
    The #num("frontier.moves") moves that best-of-N made, by model or at random, in games that could still be won. Several moves may be good, so even random
    play can lie above the diagonal, and a point below it is overconfident. Small numbers count the moves.
  ]
]

== Debate

Two traces that reach different answers are rival arguments. `crux` bisects each for the step whose replacement changes
where continuations end, and asks the judge about those steps. Each test is one continuation, so the step found may not be the
one that decides. #num("frontier.debate")

#if has("frontier.crux") [
  Rival arguments were found on #num("frontier.debated") of #num("frontier.debate_problems") word problems. One side is right in
  only #num("frontier.decidable") of these, and `crux` picks it in #num("frontier.decided"). Overall it is right
  #num("frontier.crux") of the time, at #num("frontier.crux_price") times the FLOPs of judging the two traces whole.
  #num("frontier.over_pair") #num("frontier.over_whole") #num("frontier.over_voting")
]
