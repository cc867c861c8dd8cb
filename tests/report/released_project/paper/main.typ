#import "style.typ": *

#show: paper.with[Does more compute pay on this task?]

#num("curve.finding") #num("curve.progress")

#if has("curve.points") [
  #plot("curve", "Accuracy against compute for each strategy")[
    Accuracy against compute, with the verifier's counted. Bands are #num("curve.confidence")% intervals over problems.
  ]

  The token cap cut off #num("curve.truncated")% of the traces.

  #if has("curve.differences") [
    #tabled("curve.differences")[Points of accuracy gained over a plain vote, paired by problem.]
  ]

  #show figure: set block(breakable: true)
  #tabled("curve.points")[Every point, in percent. Costs are means for a problem.]
]
