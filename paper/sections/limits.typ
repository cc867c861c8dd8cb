#import "../style.typ": *

= Limits

- The claims rest on two small models of one family, with one prompt and temperature a study. Their judges are general chat models.
  A trained reward model, or a verifier that is small beside its policy, could change the result.
- The step searches are small, because their verifier is costly and their budgets must stay within the sampling curves.
  Their options were not tuned, and one of beam's budgets was added when its largest overshot that range.
  Wider searches may behave differently.
- The step searches and `best_of_n` differ in more than their search: the first end in a weighted vote, and the two may
  put different questions to the judge.
- The harnesses were designed for large reasoning models, and are run here by a small one, under one seed and one wording
  of each prompt, the verifier's picked from six on development problems. Its verdicts are drawn at the policy's temperature. The result says little about larger models.
- The frontier's rule is scored on few domains, of our own choosing, and all but the word problems have one seed. Debate
  reuses the word problems and their samples, so it is not independent of them.
- Claims with no recording: #num("claims.not_recorded") of #num("claims.count"). An open claim is not a refuted one.
- On code, a vote over what programs return, and not over their text, could be a stronger rival. MBPP has few hidden
  asserts for a problem, so some programs that pass are wrong.
- SVAMP's problems are variations on a smaller set of stories. The intervals treat them as independent, and so may be
  somewhat narrow. The benchmarks are public, and may be in the models' training data.
- Judged strategies use the first #num("judge.judge_pool") samples of a pool, and the voting curve all
  #num("curve.pool"), so the two differ a little even at one sample. Comparisons on the same samples use only the judged
  ones.
- In mathematics, only the final answer is graded, and it is found in free prose by rules that can misread a sentence with several
  numbers, or one whose answer is a name. The grader was revised after scores were seen, and every study was regraded. Two
  changes move verdicts here: it reads an answer in quotation marks, which MATH-500 needed, and keeps an answer that a remark or a
  confidence follows, which helps the harnesses. Units also came to count in votes.
- The code grader was also revised after scores were seen, to supply omitted standard imports and NumPy.
- FLOPs are not seconds or money. A judge reads its tokens in parallel while a policy writes them one by one, so on most
  hardware the judge's FLOPs are the cheaper ones.
- The simulation checks the intervals on accuracy. The bootstrap intervals on differences, rates and multiples are
  approximate, more so in their far tails.
