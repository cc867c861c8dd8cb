#import "../style.typ": *

= Harder mathematics

#num("math500.policy") answers a random subset of MATH-500, #num("math500.pool") times under each of #num("math500.seeds") seeds, and
judges its own answers with the judge's prompt from SVAMP. #num("math500.progress")
Samples average #num("math500.mean_tokens") tokens, and the cap of
#num("math500.max_tokens") cut off #num("math500.truncated")% of them. No claim was fixed for this study, so its intervals are not
widened as the claims' are.

One sample is right #num("math500.one_sample") of the time, the full vote #num("math500.full_vote"), and the oracle
#num("math500.full_oracle"). Within a pool, on the #num("math500.ranked_problems") problems where one has both right and wrong answers,
the judge's AUROC is #num("math500.auroc"). The sample that it likes best is right
#num("math500.best_of_n") of the time, which differs from the vote by #num("math500.best_over_vote") points.

The judge's weighted vote differs from the plain one by #num("math500.same_samples") points on the same samples. That is weak evidence
for the judge. By seed it is #num("math500.gain_by_seed"), and #num("math500.gain_from_ties") of it comes from the
#num("math500.tied")% of runs in which the plain vote is tied, where a free tie-break might gain too. At #num("math500.matched_budget") samples, its largest budget
within the voting curve's range, it differs by #num("math500.matched") at matched compute.

#plot("math500", "Accuracy against FLOPs on MATH-500")[As @curve, for MATH-500.] <math>
