source:
  title: Is a better picker worth using?
  objective: Decide whether a verifier deserves its place in a fixed budget of compute.
  text: |-
    A small language model is often wrong on a word problem, but wrong in different ways each time. So one can draw several solutions and let their final answers vote. Drawing more solutions costs more, and tends to make the vote more accurate.

    A verifier offers a second way to choose. Here it is a frozen model, several times the size of the one that writes the solutions. It reads each solution and gives the odds of a single word, Yes or No, and those scores weight the vote. Nobody trained it for the job, so its scores are only loosely tied to the truth.

    The usual test gives both methods the same solutions and counts who picks the right answer more often. The usual conclusion is that a verifier that picks better than voting is worth using. In such reports the budget is the number of solutions drawn.

teaser: A verifier picks better than voting. Does that make it worth using? The experiment replays this paper's own recordings.

atlas:
  - kind: claim
    label: Scores can improve a vote
    note: A claim about choosing among solutions that are already there.
    quote: those scores weight the vote
  - kind: claim
    label: Better picking is worth using
    note: The view under test. It is a claim about what to spend compute on.
    quote: a verifier that picks better than voting is worth using
  - kind: prerequisite
    label: Errors scatter
    note: Voting works because wrong answers agree less often than right ones.
    quote: wrong in different ways each time
    bears_on: [0]
  - kind: assumption
    label: Same solutions, fair test
    note: It holds the writer's work equal, and nothing else.
    quote: gives both methods the same solutions
    bears_on: [0, 1]
  - kind: assumption
    label: Only solutions cost
    note: The verifier's own work is in no budget.
    quote: the budget is the number of solutions drawn
    bears_on: [1]
  - kind: boundary
    label: An untrained judge
    note: Noisy scores could make a vote worse.
    quote: its scores are only loosely tied to the truth
    bears_on: [0]
  - kind: boundary
    label: A large reader
    note: It writes one word, but reads every one.
    quote: several times the size of the one that writes the solutions
    bears_on: [1]
  - kind: boundary
    label: Voting also scales
    note: Compute that goes to the verifier had another use.
    quote: Drawing more solutions costs more, and tends to make the vote more accurate.
    bears_on: [1]

question: >-
  A model of 360 million parameters solves word problems, and one of 1.7 billion judges its solutions. Will a vote
  weighted by the judge beat a plain vote on the same 8 solutions? And if you had the compute for a plain vote of 32,
  would you spend it on fewer solutions instead, and have each one judged? Say why.

positions:
  - stance: It will pick better, and that makes it worth what it costs.
    model: Better choices repay their cost, so a win on the same samples carries over.
    evidence_for: It is the usual conclusion, and the judge is the larger model.
    evidence_against: The usual test never offers the vote the judge's compute.
    expects: [same_low > 0, matched_gain >= 0]
    if_failed: It needed a win on the same samples and no loss at the same FLOPs, and did not get both.
    transfer:
      setting: >-
        A tool reviews 4 candidate patches and picks a working one more often than your present rule does. Reviewing the
        4 takes as much compute as writing 20 more. Compute is your only limit.
      question: Which comparison tells you whether to adopt it?
      options:
        - The tool on 4 patches, against your rule on the same 4.
        - The tool on 4 patches, against your rule on 24.
        - The tool on 24 patches, against your rule on the same 24.
      answer: 1
      explanation: >-
        Only there do both sides spend the same. The other two measure how well the tool picks, and give it six times
        the compute. The fair comparison could go either way, which is why it has to be run.

  - stance: It will pick better, but the same compute does more as extra solutions.
    model: Picking well and being worth the compute are separate questions.
    evidence_for: The judge is large, and voting also improves with compute.
    evidence_against: Votes level off, and a judge might find right answers that they never would.
    expects: [matched_high < 0, same_low > 0]
    if_held: The judge wins on the same samples and loses at the same FLOPs, and neither interval includes zero.
    distinction: >-
      Picking better from the same samples is one claim, and being the better use of the same compute is another. This
      judge earns the first and fails the second.
    transfer:
      setting: >-
        An archive has 8 machine transcriptions of each of its old recordings. The tapes have since been lost, so no more
        can be made. A costly model picks among the 8 better than a vote does, and the archive has compute to spare.
      question: Does the result at matched compute tell the archive not to use it?
      options:
        - No. More samples are not on offer, so the comparison on the same samples is the one that counts.
        - Yes. A verifier that loses at matched compute is never worth using.
        - Yes, unless the model is smaller than the transcriber was.
      answer: 0
      explanation: >-
        Matching compute prices a verifier by what else the compute could buy. Here it can buy no more samples, so the
        gain on the same 8 is a real one.

  - stance: It will pick better, and it costs next to nothing, since it writes one word.
    model: Compute is tokens written, so reading is almost free.
    evidence_for: The judge gives only the odds of a single word.
    evidence_against: It must read each solution first, and it is the larger model.
    expects: [price < 1.5, same_low > 0]
    if_failed: It expected a win for at most half as many FLOPs again. But a token read costs about as many FLOPs as a token written.
    transfer:
      setting: >-
        A search assistant uses one model twice. It reads each of 50 passages of 400 tokens, and writes one token to rate
        it. Then it reads a prompt of 1,000 tokens and writes an answer of 200.
      question: In FLOPs, about how does the rating compare with the answering?
      options:
        - Rating costs about 17 times as much.
        - They cost about the same.
        - Rating costs about a quarter as much.
      answer: 0
      explanation: >-
        Every token passes through the same layers, whether read or written. Rating takes about 20,000 tokens and
        answering 1,200. A quarter is what you get by counting only the tokens written, 50 against 200.

  - stance: An untrained judge will not pick better than a vote at all.
    model: Without training, a model's scores add nothing to agreement.
    evidence_for: The source says that its scores are only loosely tied to the truth.
    evidence_against: Even a weak signal can break the ties that small votes often have.
    expects: [same_low <= 0]
    if_failed: On the same samples, the whole interval of the judge's gain lies above zero.
    transfer:
      setting: >-
        A weather service averages five forecasting models. A sixth is worse than any of them, but is unbiased, and its
        errors are independent of theirs. Its forecasts are published by someone else, for free.
      question: Can it improve the service's forecast?
      options:
        - No. A source that is worse than the others can only add noise.
        - Yes, and most of all if it is given the largest weight.
        - Yes, if it is given a small enough weight.
      answer: 2
      explanation: >-
        A small weight w adds error variance in proportion to w squared, and removes some in proportion to w. A weak,
        independent signal helps. Whether it is worth its cost is a second question, and here it is
        free.

purpose: >-
  Replay the paper's SVAMP recordings, and hold both votes again from the single samples. First compare them on the same
  8 samples. Then give both the FLOPs of a plain vote of 32, with the judge's reading on the bill.

constraints:
  - No model runs. The samples, scores and verdicts come from the paper's cassette, and the FLOPs from its meter.
  - A smaller budget is the average over every subset of the 8 judged samples.
  - Accuracy at matched compute is interpolated in log FLOPs between recorded budgets, and never extrapolated.
  - Intervals are 95%, from a paired bootstrap over problems. The paper's are wider, since they allow for all its claims.

outputs:
  - {name: problems, type: number, meaning: Problems replayed}
  - {name: price, type: number, meaning: "FLOPs of 8 judged samples, as a multiple of 8 plain ones"}
  - {name: vote_8, type: number, meaning: "Plain vote of 8, % right"}
  - {name: weighted_8, type: number, meaning: "Weighted vote of the same 8, % right"}
  - {name: same_gain, type: number, meaning: "The judge's gain on the same samples, in points"}
  - {name: same_low, type: number, meaning: Low end of that gain's interval}
  - {name: same_high, type: number, meaning: High end of that gain's interval}
  - {name: vote_32, type: number, meaning: "Plain vote of 32, % right"}
  - {name: weighted_matched, type: number, meaning: "Weighted vote at the same FLOPs, % right"}
  - {name: matched_gain, type: number, meaning: "The judge's gain at matched compute, in points"}
  - {name: matched_low, type: number, meaning: Low end of that gain's interval}
  - {name: matched_high, type: number, meaning: High end of that gain's interval}

references: [paper_problems, paper_same_gain, paper_matched_gain]

invariants:
  - {statement: Every problem that the paper counts is here., test: problems == paper_problems}
  - {statement: "On the same samples, this file and the paper's own analysis agree.", test: same_gain == paper_same_gain}
  - {statement: "At matched compute, they agree too.", test: matched_gain == paper_matched_gain}
  - {statement: The judge is on the bill., test: price > 1}

not_proved:
  - That verifiers never pay. This is one untrained judge, one small writer and one benchmark.
  - That a judge cannot pay if it is used sparingly, such as only to break a tie. Here it reads every solution.
  - Anything at larger budgets, where a vote may level off and a judge may not.
  - That the judge loses in time or money. Hardware reads tokens faster than it writes them, and FLOPs do not show that.
