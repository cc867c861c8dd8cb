#import "../style.typ": *

= The exchange rate

A strategy's exchange rate is the slope of its curve: points of accuracy for each doubling of FLOPs, fitted by least
squares over its budgets (@exchange). On SVAMP, voting buys the small model #num("exchange.svamp_majority"). A second
sample can outvote nothing, and gains #num("exchange.second_sample") points, so a short range lowers the rate. Up to #num("size.pool") samples, on the same
#num("size.problems") problems, it is
#num("exchange.svamp_majority_short") for the small model and #num("exchange.svamp_big_majority") for the big one. On code, voting buys #num("exchange.code_majority"), and the visible
test #num("exchange.code_best_of_n_visible_test").
#if has("exchange.math500_majority") [On MATH-500, up to #num("math500.pool") samples, voting buys the big model #num("exchange.math500_majority").]
A rate holds only over the range in @rates. It also says how fast a
curve climbs, and not how high it stands: a judge's fixed price per sample moves a curve sideways and leaves its slope.

#plot("exchange", "Each strategy's exchange rate, with its interval")[
  Exchange rates, with bootstrap intervals over problems. Budgets that lie close together give a wide interval. An unfinished
  study or a line with one budget has no rate, and those of the frontier's studies are in the appendix.
] <exchange>

== Does the ranking depend on the axis?

On the #num("exchange.problems") problems that all of them ran, we take each of #num("exchange.ranked") strategies at its largest budget of at most #num("exchange.budget"), and ask what
voting would spend to be as accurate, as a multiple of what the strategy spent (@multiples). By that multiple, voting
ranks at place #num("exchange.voting_rank_n") when samples are counted, #num("exchange.voting_rank_tokens") by tokens,
#num("exchange.voting_rank_flops") by FLOPs computed, and #num("exchange.voting_rank_flops_submitted") by FLOPs submitted
(@ranking). The first by FLOPs computed is #num("exchange.leader"), with a multiple of #num("exchange.leader_multiple").

#plot("ranking", "The strategies' ranks under four measures of cost")[
  The same runs on SVAMP, ranked under four measures of cost. Samples leave out the verifier, and count a search's width
  or simulations, or the cap of `adaptive`. Tokens leave out the verifier's size. FLOPs submitted assume that no prefix is reused. Ranks are of
  point estimates, neighbours are often not told apart, and ties are drawn in the order of their names.
] <ranking>
