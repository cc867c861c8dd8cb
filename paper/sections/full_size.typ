#import "../style.typ": *

= At full size

The study `math500-gpu` puts #num("full_size.policy") to all #num("full_size.planned_problems") problems of MATH-500, under
#num("full_size.seeds") seeds. It runs every strategy at budgets up to #num("full_size.budget"), with
#num("full_size.verifier") as the verifier. Its baseline is a vote by #num("full_size.big_policy"). No claim was fixed
for it.

#num("full_size.progress") #num("full_size.big_progress")

#if has("full_size.lacking") [
  #tabled("full_size.lacking")[
    What is still to record, from a dry run. These are estimates of cost, and no results. #num("full_size.basis")
  ]
]

#if has("full_size.points") [
  These figures rest on #num("full_size.problems") problems. One sample is right #num("full_size.one_sample") of the time,
  and the full vote #num("full_size.full_vote"). The cap cut off #num("full_size.truncated")% of the samples, and
  #num("full_size.overflows") traces were too long for the verifier. Each strategy is compared with voting at matched
  compute. #num("full_size.standings")
  #if has("full_size.crossing") [Against the big model's vote, on #num("full_size.shared_problems") problems: #num("full_size.crossing")]

  #plot("full_size", "Accuracy against FLOPs for every strategy at full size")[
    Every strategy on one axis of cost. Stars, if any, are the big model's votes.
  ]

  #tabled("full_size.rates", words: 2)[Exchange rates at full size.]

  #tabled("full_size.points")[Every point at full size.]
]
