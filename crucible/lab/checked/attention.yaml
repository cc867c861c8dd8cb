source:
  title: One wide head, or several narrow ones?
  objective: Say when splitting an attention layer into heads changes what it can compute.
  text: |-
    An attention head compares a query with one key for each token. A softmax turns those scores into weights that are positive and add up to one. The head's output is the average of the tokens' values under those weights.

    A layer of width d can be one head of width d, or h heads of width d/h whose outputs are joined and passed through an output matrix. Either way, the four projection matrices hold the same number of parameters. Each head has a softmax of its own, and takes its scores from d/h coordinates only.

    It is tempting to call the split mere bookkeeping, since a matrix cut into blocks is still the same matrix. On that view, one head of the full width can compute whatever the several narrow heads can, and the reverse. In a real transformer the question is blurred, because residual connections, feed-forward blocks and further layers can make up for what one attention layer lacks.

teaser: Is one attention head of the full width equivalent to several heads of the same total width?

atlas:
  - kind: claim
    label: Equal parameter counts
    note: Splitting a layer into heads neither adds nor removes a weight.
    quote: the four projection matrices hold the same number of parameters
  - kind: claim
    label: Equal power
    note: The view under test. The source reports it and does not prove it.
    quote: one head of the full width can compute whatever the several narrow heads can, and the reverse
  - kind: prerequisite
    label: Heads divide the width
    note: The total width is held fixed, so more heads means narrower ones.
    quote: one head of width d, or h heads of width d/h
    bears_on: [0]
  - kind: prerequisite
    label: Attention is an average
    note: A head's output lies among its tokens' values.
    quote: The head's output is the average of the tokens' values under those weights.
    bears_on: [1]
  - kind: assumption
    label: The split is only linear algebra
    note: It takes what is true of the projections to be true of the whole layer.
    quote: a matrix cut into blocks is still the same matrix
    bears_on: [0, 1]
  - kind: boundary
    label: One softmax for each head
    note: A nonlinear step sits between the projections.
    quote: Each head has a softmax of its own
    bears_on: [1]
  - kind: boundary
    label: Narrow scores
    note: A narrow head compares queries and keys in fewer dimensions.
    quote: takes its scores from d/h coordinates only
    bears_on: [1]
  - kind: boundary
    label: The rest of the network
    note: What holds for one layer alone need not hold for a whole model.
    quote: further layers can make up for what one attention layer lacks
    bears_on: [1]

question: >-
  Take one attention layer alone, with no biases. Its queries and keys come from position only, its values from content
  only, and you may set every weight as you like. Can one head of width 2 do all that two heads of width 1 can do? And
  the other way round? Say why.

positions:
  - stance: They are equivalent. Each can do whatever the other can.
    model: Heads are bookkeeping, so equal parameters mean equal power.
    evidence_for: The source says that both layouts hold the same number of parameters.
    evidence_against: A count of parameters says nothing of the softmax between them.
    expects: [routing_floor <= routing_two_heads, lookup_floor <= lookup_one_head]
    if_failed: One layout reaches an error that no weights give the other, although their parameters are equal in number.
    transfer:
      setting: >-
        A photo editor blends two pictures with one opacity for each pixel, which all the colour channels share. You want
        every pixel to take its red from the first picture and its blue from the second. You may recolour the pictures
        first, but only with one filter that is applied to both.
      question: What would let you do it exactly, for any two pictures?
      options:
        - More working channels in the filter, under the same single opacity.
        - An opacity that is chosen afresh for each pixel, from both pictures' colours.
        - One opacity for red and another for blue.
      answer: 2
      explanation: >-
        Blending a picture with itself must leave its red and blue alone, so the filter cannot help. Pure red blended
        with pure blue then lies on the line between them, whatever the opacity, and full magenta does not. An opacity
        for each channel is a second head.

  - stance: The wide head is stronger. It can imitate the narrow ones, and do more.
    model: Width is what counts, so narrow heads are a special case of a wide one.
    evidence_for: A wide head takes its scores from every coordinate, and a narrow one from only some.
    evidence_against: However rich its scores, a head turns them into a single set of weights.
    expects: [routing_floor <= routing_two_heads, lookup_floor > lookup_one_head]
    if_failed: Richer scores still give one set of weights, and one set cannot fetch two things from two places.
    transfer:
      setting: >-
        In a graph network, a sensor's next state is a weighted average of its two neighbours' messages, with one weight
        for each neighbour, followed by a linear map. A message depends on its sender's readings, and not on who sent it.
        The sensor needs the temperature from upstream and the pressure from downstream.
      question: Messages have 64 numbers, and training stalls at a large error. Which change can remove that error?
      options:
        - Average twice, with two sets of weights, each over 32 of the numbers.
        - Widen the messages to 4,096 numbers.
        - Let a deep network choose the one weight for each neighbour.
      answer: 0
      explanation: >-
        The routing bound allows any width, any function from readings to messages, and any rule for the weights, so
        the last two changes stay under it. Two sets of weights can each listen to a different neighbour.

  - stance: The narrow heads are stronger. They can imitate the wide one, and do more.
    model: Routes are what count, so a wide head is narrow heads that happen to agree.
    evidence_for: Each head has a softmax of its own, and nothing stops two from agreeing.
    evidence_against: To agree with a wide head, each would have to reach its scores from fewer coordinates.
    expects: [routing_floor > routing_two_heads, lookup_floor <= lookup_one_head]
    if_failed: A head with one-number keys can single out only the largest key or the smallest, and a wide head has no such limit.
    transfer:
      setting: >-
        A search engine gives each of a million documents 64 numbers, and returns the one whose dot product with the query
        is largest. To get varied results, a colleague splits it into 64 indexes of one number each. Every index returns
        its own best document. No two documents share a number, and no query has a zero.
      question: Over all possible queries, how many different documents can the split engine ever return?
      options:
        - All of them, since no number was thrown away.
        - At most 128.
        - At most 64.
      answer: 1
      explanation: >-
        With one number, a positive query picks the largest key and a negative query the smallest. That is two documents
        for each index. More routes were bought with narrower scores, as in the lookup task.

  - stance: Neither contains the other. Each can do something that the other cannot.
    model: Splitting trades the richness of each head's scores for the number of routes.
    evidence_for: The source names two things that the split changes, the softmaxes and the scores' width.
    evidence_against: The output matrix mixes the heads again, which might undo both changes.
    expects: [routing_floor > routing_two_heads, lookup_floor > lookup_one_head]
    if_held: Each layout goes below an error that the other provably cannot, on one task each.
    distinction: >-
      Equal width is not equal power. The number of heads sets how many places a layer can read from independently, and a
      head's width sets how finely it can choose among them.
    transfer:
      setting: >-
        A mixing desk averages two microphones, with one fader that all frequencies share. Before the fader, each
        microphone has an ideal equaliser of its own, which can boost or silence any band. You want the bass of the first
        microphone and the treble of the second.
      question: Does the routing bound forbid this?
      options:
        - Yes. One fader is one set of weights, so the bands must share a source.
        - No, but only if the fader moves with the music.
        - No. It can be done exactly, with the fader fixed in the middle.
      answer: 2
      explanation: >-
        Silence the first microphone's treble and the second's bass, and double what is left. An equaliser for each
        microphone is a value that depends on position, which the bound rules out. Remove a bound's constraint and the
        bound goes with it.

purpose: >-
  Two small tasks, on tokens that hold two numbers each. Routing asks for the first number of one token and the second
  number of another. Lookup asks for a copy of any one of three tokens. On each task, one layout is given weights that
  solve it. For the other, a bound gives a floor on the error that no weights can pass; the proofs are in the code. The
  four hypotheses expect the four possible pairs of outcomes.

constraints:
  - One attention layer of total width 2, with no residual connection and nothing after its output matrix.
  - A value depends on its token's content, and not on its position. Position may steer the scores.
  - "Routing: the single head may have any value function and any scores, even ones that depend on the whole input. The error is the largest in any coordinate."
  - "Lookup: scores depend only on the query and the position, and values are linear, with no bias. The error is a Euclidean distance."

outputs:
  - {name: routing_floor, type: number, meaning: "Routing: the least error for one head, by the proof in the code, which the run does not verify"}
  - {name: routing_one_head, type: number, meaning: "Routing: one head, with weights built to meet the bound"}
  - {name: routing_search, type: number, meaning: "Routing: one head, with the best weights that a search found"}
  - {name: routing_two_heads, type: number, meaning: "Routing: two heads, one for each token"}
  - {name: control_search, type: number, meaning: "Control: the same search, when both numbers come from one token"}
  - {name: lookup_floor, type: number, meaning: "Lookup: the least error for two narrow heads, by the proof in the code; the run checks only its step on key orders"}
  - {name: lookup_two_heads, type: number, meaning: "Lookup: two narrow heads, with weights built to meet the bound"}
  - {name: lookup_search, type: number, meaning: "Lookup: two narrow heads, with the best weights that a search found"}
  - {name: lookup_one_head, type: number, meaning: "Lookup: one wide head"}

invariants:
  - {statement: "A real head meets the routing bound, so it is tight.", test: routing_one_head == routing_floor}
  - {statement: The search does not beat the routing bound., test: routing_search >= routing_floor}
  - {statement: The search succeeds where one head is enough., test: control_search < 0.01}
  - {statement: "Two real heads meet the lookup bound, so it is tight.", test: lookup_two_heads == lookup_floor}
  - {statement: The search does not beat the lookup bound., test: lookup_search >= lookup_floor}

not_proved:
  - That one head fails when its values may depend on position. It can then solve the routing task.
  - That narrow heads fail at lookup when their scores may depend on content, or when they are wider than 1.
  - Anything about several layers, residual connections or feed-forward blocks.
  - That training finds these weights, or that either layout is better on real data.
