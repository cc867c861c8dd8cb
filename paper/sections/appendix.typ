#import "../style.typ": *

#heading(numbering: none)[Appendix]

`make paper` replays the cassettes and rebuilds this paper, with no model or data set. `crucible audit` checks every
number, and in the HTML paper each links to its traces. The calls were recorded on
#num("curve.hardware"). Both judges get this system and user text:

#verbatim("judge.prompt", block: true)

On MATH-500, the policy gets this:

#verbatim("math500.prompt", block: true)

The step verifier gets this:

#verbatim("ladder.prompt", block: true)

#tabled("step_verifier.candidates", words: 2)[
  The candidates for step verifier, each at its best way of combining scores. Figures are AUROCs on the
  #num("step_verifier.mixed_problems") development problems that had both right and wrong answers. They chose the
  verifier, so the winner's flatter it.
] <candidates>

#tabled("restarts.examples", words: 3, columns: (1fr, 1fr, 1fr))[
  Next steps after a prefix of two: the first example of each combination of verdicts.
] <examples>

#tabled("curve.points")[
  Every point of @curve. Accuracy is in percent. Tokens generated, tokens read by the verifier and GFLOPs are
  means for one problem.
]

#tabled("judge.differences")[The differences of @differences, in points of accuracy.]

#tabled("ladder.points")[The points that @ladder adds.]

#tabled("ladder.differences")[The differences of @searches, in points of accuracy.]

#tabled("ladder.by_difficulty")[
  Each step search minus voting at matched compute, in the thirds of @difficulty.
]

#tabled("size.by_difficulty", words: 0)[
  The small model's vote minus the big model's vote of `n`, at the latter's FLOPs, in the thirds of @size_difficulty.
] <gaps_by_difficulty>

#tabled("code.points")[The points of @code.]

#tabled("math500.points")[The points of @math.]

#tabled("math500.differences")[On MATH-500, each judged strategy minus voting, in points of accuracy.]

#tabled("exchange.rates", words: 2)[The exchange rates of @exchange, and the range of compute that each describes.] <rates>

#if has("frontier.rates") [
  #tabled("frontier.rates", words: 2)[
    The exchange rates of the frontier's own studies. Random play pays only for the game's programs, so its range rounds to nothing.
    Where a shared prompt is most of the cost, the range is short and the rate can be steep.
  ]
]

#tabled("exchange.multiples")[
  What voting would spend to be as accurate, as a multiple of what the strategy spent. Above one, it beats voting. "Under
  range" is less accurate than a single sample, and "over range" more accurate than every vote.
] <multiples>

#plot("seeds", "Each strategy's accuracy under each seed")[Each seed's own curve.]
