# Every model, study, claim and analysis setting. docs/studies.md describes each field.

models:
  smollm2-360m:
    name: HuggingFaceTB/SmolLM2-360M-Instruct
    revision: a10cc1512eabd3dde888204e902eca88bddb4951
    precision: int8-hadamard64
  smollm2-1_7b:
    name: HuggingFaceTB/SmolLM2-1.7B-Instruct
    revision: 31b70e2e869a7173562077fd711b654946d38674
    precision: int8-hadamard64
    cache_gb: 8
  smollm2-1_7b-long:
    name: HuggingFaceTB/SmolLM2-1.7B-Instruct
    revision: 31b70e2e869a7173562077fd711b654946d38674
    precision: int8-hadamard64
    cache_gb: 12
  uniform:
    name: uniform
    engine: uniform
  qwen2_5-1_5b:
    name: Qwen/Qwen2.5-1.5B-Instruct
    revision: 989aa7980e4cf806f80c7fef2b1adb7bc71aa306
    size: &qwen-1_5b {layers: 28, width: 1536, heads: 12, kv_heads: 2, mlp: 8960, vocabulary: 151936}
  qwen2_5-7b:
    name: Qwen/Qwen2.5-7B-Instruct
    revision: a09a35458c702b33eeacc393d103063234e8bc28
    size: {layers: 28, width: 3584, heads: 28, kv_heads: 4, mlp: 18944, vocabulary: 152064}
  skywork-prm-1_5b:
    name: Skywork/Skywork-o1-Open-PRM-Qwen-2.5-1.5B
    revision: ff174cbbf78ff6265e3189c0a5a5f85d58910d86
    family: skywork
    size: *qwen-1_5b
  # Their revisions are written here when they are first recorded. Both must fit one GPU of 141 GB.
  qwen3_5-9b:
    name: Qwen/Qwen3.5-9B
    engine: {kind: vllm, memory: 0.3}
  qwen3_8-27b:
    name: Qwen/Qwen3.8-27B
    engine: {kind: vllm, memory: 0.62}

studies:
  svamp:
    problems: {benchmark: svamp, count: 150, shuffle_seed: 0}
    seeds: [0, 1, 2]
    policy: &policy
      model: smollm2-360m
      user: "{question}"
      temperature: 0.6
      max_tokens: 320
      separator: "\n"
    verifiers:
      judge:
        label: 1.7B judge
        model: smollm2-1_7b
        system: &judge-system You are a strict math teacher who checks answers.
        user: &judge-user |-
          Question: {question}

          A student's answer:
          {solution}

          Is the student's final answer correct? Reply with Yes or No.
      self:
        label: self-judge
        model: smollm2-360m
        system: *judge-system
        user: *judge-user
      step:
        label: step judge
        model: smollm2-1_7b
        system: *judge-system
        user: &step-user |-
          Question: {question}

          A student's work so far:
          {solution}

          Is this correct? Yes or No.
        combine: min
    arms:
      - {strategy: majority, n: 32}
      - {strategy: oracle, n: 32}
      - {strategy: best_of_n, verifier: judge, n: 8}
      - {strategy: weighted, verifier: judge, n: 8}
      - {strategy: best_of_n, verifier: self, n: 8}
      - {strategy: weighted, verifier: self, n: 8}
      - {strategy: beam, verifier: step, n: 2, problems: 100}
      - {strategy: beam, verifier: step, n: 3, problems: 100}
      - {strategy: beam, verifier: step, n: 4, problems: 100}
      - {strategy: beam, verifier: step, n: 5, problems: 100}
      - {strategy: mcts, verifier: step, n: 2, problems: 100}
      - {strategy: mcts, verifier: step, n: 3, problems: 100}
      - {strategy: mcts, verifier: step, n: 6, problems: 100}
      - {strategy: dvts, verifier: step, n: 3, problems: 100}
      - {strategy: dvts, verifier: step, n: 4, problems: 100}
      - {strategy: particles, verifier: step, n: 3, problems: 100}

  svamp-big:
    problems: {benchmark: svamp, count: 150, shuffle_seed: 0}
    seeds: [0, 1, 2]
    policy: {model: smollm2-1_7b, user: "{question}", temperature: 0.6, max_tokens: 320, separator: "\n"}
    arms:
      - {strategy: majority, n: 4}

  code:
    problems: {benchmark: mbpp, count: 60, shuffle_seed: 0}
    seeds: [0, 1, 2]
    policy: {model: smollm2-360m, user: "{question}", temperature: 0.6, max_tokens: 512}
    program_flops: 1.0e+10
    verifiers:
      visible_test: {program: visible_test, label: visible test}
    arms:
      - {strategy: majority, n: 8}
      - {strategy: best_of_n, verifier: visible_test, n: 8}

  code-big:
    problems: {benchmark: mbpp, count: 60, shuffle_seed: 0}
    seeds: [0, 1, 2]
    policy: {model: smollm2-1_7b, user: "{question}", temperature: 0.6, max_tokens: 512}
    arms:
      - {strategy: majority, n: 1}

  math500:
    problems: {benchmark: math500, count: 80, shuffle_seed: 0}
    seeds: [0, 1, 2]
    policy:
      model: smollm2-1_7b-long
      user: &math-user "{question}\n\nSolve it step by step, and put your final answer in \\boxed{}."
      temperature: 0.6
      max_tokens: 1024
    verifiers:
      self:
        label: self-judge
        model: smollm2-1_7b-long
        system: *judge-system
        user: *judge-user
    arms:
      - {strategy: majority, n: 8}
      - {strategy: best_of_n, verifier: self, n: 8}
      - {strategy: weighted, verifier: self, n: 8}

  # Neither of these two is recorded. docs/clusters.md says how to.
  math500-gpu:
    engine: vllm
    problems: &all-of-math500 {benchmark: math500, split: all, count: 500, shuffle_seed: 0}
    seeds: [0, 1, 2]
    policy: {model: qwen2_5-1_5b, user: *math-user, temperature: 0.6, max_tokens: 2048}
    verifiers:
      prm: {model: skywork-prm-1_5b, label: Skywork PRM, combine: last}
    arms:
      - {strategy: majority, n: 64}
      - {strategy: best_of_n, verifier: prm, n: 64}
      - {strategy: weighted, verifier: prm, n: 64}
      - {strategy: beam, verifier: prm, n: 4}
      - {strategy: beam, verifier: prm, n: 16}
      - {strategy: beam, verifier: prm, n: 64}
      - {strategy: dvts, verifier: prm, n: 4}
      - {strategy: dvts, verifier: prm, n: 16}
      - {strategy: dvts, verifier: prm, n: 64}
      - {strategy: particles, verifier: prm, n: 4}
      - {strategy: particles, verifier: prm, n: 16}
      - {strategy: particles, verifier: prm, n: 64}
      - {strategy: mcts, verifier: prm, n: 4}
      - {strategy: mcts, verifier: prm, n: 16}
      - {strategy: mcts, verifier: prm, n: 64}

  math500-gpu-big:
    engine: vllm
    problems: *all-of-math500
    seeds: [0, 1, 2]
    policy: {model: qwen2_5-7b, user: *math-user, temperature: 0.6, max_tokens: 2048}
    arms:
      - {strategy: majority, n: 16}

  # A harness's n is its cap on generated tokens.
  svamp-harnesses:
    problems: {benchmark: svamp, count: 90, shuffle_seed: 0}
    seeds: [0]
    policy: {model: smollm2-1_7b, user: "{question}", temperature: 0.6, max_tokens: 320, separator: "\n"}
    arms:
      - {strategy: direct, n: 8192}
      - {strategy: gvr, n: 8192}
      - {strategy: gvr_subagents, n: 8192}
      - {strategy: gvr_reference, n: 8192}
      - {strategy: gvr_rationale_score, n: 8192}
      - {strategy: gvr_reference_rationale_score, n: 8192}
      - {strategy: value_tool, n: 8192}
      - {strategy: value_tool_rationale_score, n: 8192}
      - {strategy: cch_plan_work_review, n: 8192}
      - {strategy: majority, n: 24}
      - {strategy: majority, n: 32}

  proof-judge:
    problems: &rated {benchmark: imo_proof_rated, split: all, count: 60, shuffle_seed: 0}
    seeds: [0]
    policy: {model: smollm2-1_7b, user: "{question}", temperature: 0, max_tokens: 8}
    arms:
      - {strategy: rate_proof, n: 8}

  # The published manifest's three experiments, and the measurement of their judge. None is recorded.
  q9_base:
    problems: &proofs {benchmark: [imo_proof, proofbench], split: all, count: 205, shuffle_seed: 0}
    seeds: [0, 1, 2, 3, 4, 5, 6, 7]
    policy: &q9
      model: qwen3_5-9b
      user: &proof-user "{question}\n\nGive a complete and rigorous proof."
      temperature: 0.6
      max_tokens: 131072
    proof_judge: &proof-judge {model: qwen3_8-27b, temperature: 0.6, max_tokens: 32768}
    arms:
      - {strategy: direct, n: 8388608}
      - {strategy: gvr, n: 8388608}
      - {strategy: gvr_subagents, n: 8388608}
      - {strategy: gvr_reference, n: 8388608}
      - {strategy: gvr_rationale_score, n: 8388608}
      - {strategy: gvr_reference_rationale_score, n: 8388608}
      - {strategy: value_tool, n: 8388608}
      - {strategy: value_tool_rationale_score, n: 8388608}
      - {strategy: cch_plan_work_review, n: 8388608}

  q9_attempt:
    problems: *proofs
    seeds: [8, 9, 10, 11, 12, 13, 14, 15]
    attempt_seeds: [0, 1, 2, 3, 4, 5, 6, 7]
    policy: *q9
    proof_judge: *proof-judge
    arms:
      - {strategy: attempt_solutions_gvr_legacy_no_gold, n: 8388608}
      - {strategy: attempt_solutions_gvr_legacy_gold, n: 8388608}
      - {strategy: attempt_solutions_gvr_rationale_no_gold, n: 8388608}
      - {strategy: attempt_solutions_gvr_rationale_gold, n: 8388608}
      - {strategy: attempt_solution_summary_gvr_legacy_no_gold, n: 8388608}
      - {strategy: attempt_solution_summary_gvr_legacy_gold, n: 8388608}
      - {strategy: attempt_solution_summary_gvr_rationale_no_gold, n: 8388608}
      - {strategy: attempt_solution_summary_gvr_rationale_gold, n: 8388608}
      - {strategy: attempt_thinking_summary_gvr_legacy_no_gold, n: 8388608}
      - {strategy: attempt_thinking_summary_gvr_legacy_gold, n: 8388608}
      - {strategy: attempt_thinking_summary_gvr_rationale_no_gold, n: 8388608}
      - {strategy: attempt_thinking_summary_gvr_rationale_gold, n: 8388608}
      - {strategy: attempt_solutions_value_tool_legacy_no_gold, n: 8388608}
      - {strategy: attempt_solutions_value_tool_legacy_gold, n: 8388608}
      - {strategy: attempt_solutions_value_tool_rationale_no_gold, n: 8388608}
      - {strategy: attempt_solutions_value_tool_rationale_gold, n: 8388608}
      - {strategy: attempt_solution_summary_value_tool_legacy_no_gold, n: 8388608}
      - {strategy: attempt_solution_summary_value_tool_legacy_gold, n: 8388608}
      - {strategy: attempt_solution_summary_value_tool_rationale_no_gold, n: 8388608}
      - {strategy: attempt_solution_summary_value_tool_rationale_gold, n: 8388608}
      - {strategy: attempt_thinking_summary_value_tool_legacy_no_gold, n: 8388608}
      - {strategy: attempt_thinking_summary_value_tool_legacy_gold, n: 8388608}
      - {strategy: attempt_thinking_summary_value_tool_rationale_no_gold, n: 8388608}
      - {strategy: attempt_thinking_summary_value_tool_rationale_gold, n: 8388608}

  q27_base:
    problems: *proofs
    seeds: [0, 1, 2]
    policy: {model: qwen3_8-27b, user: *proof-user, temperature: 0.6, max_tokens: 131072}
    proof_judge: *proof-judge
    arms:
      - {strategy: direct, n: 229376}
      - {strategy: gvr, n: 229376}
      - {strategy: gvr_subagents, n: 229376}
      - {strategy: gvr_reference, n: 229376}
      - {strategy: gvr_rationale_score, n: 229376}
      - {strategy: gvr_reference_rationale_score, n: 229376}
      - {strategy: value_tool, n: 229376}
      - {strategy: value_tool_rationale_score, n: 229376}
      - {strategy: cch_plan_work_review, n: 229376}

  q27_judge:
    problems: *rated
    seeds: [0]
    policy: {model: qwen3_8-27b, user: "{question}", temperature: 0.6, max_tokens: 32768}
    arms:
      - {strategy: rate_proof, n: 32768}

  target:
    problems: &target {game: target, size: 3, count: 80, shuffle_seed: 0}
    seeds: [0]
    program_flops: &rules 1.0e+8
    policy:
      model: smollm2-360m
      user: "{question}\nReply with one expression."
      opening: "Here is an expression with all three numbers and no others:\n\n"
      temperature: 0.6
      max_tokens: 32
    verifiers: &free-verifiers
      judge: {label: 1.7B judge, model: smollm2-1_7b, system: *judge-system, user: *judge-user}
      checker: {program: checker}
    arms: &free-arms
      - {strategy: best_of_n, verifier: judge, n: 8}
      - {strategy: best_of_n, verifier: checker, n: 16}

  target-game:
    problems: *target
    seeds: [0]
    program_flops: *rules
    policy: &player {model: smollm2-360m, moves: true, user: "{question}", temperature: 1, max_tokens: 32, separator: "\n"}
    verifiers: &checker {checker: {program: checker, combine: last}}
    arms: &game-arms
      - {strategy: best_of_n, verifier: checker, n: 32}
      - {strategy: beam, verifier: checker, n: 16}
      - {strategy: beam, verifier: checker, n: 32}
      - {strategy: mcts, verifier: checker, n: 16}

  target-random:
    problems: *target
    seeds: [0]
    program_flops: *rules
    policy: &random {model: uniform, moves: true, user: "{question}", temperature: 1, max_tokens: 32, separator: "\n"}
    verifiers: *checker
    arms: &random-arms
      - {strategy: best_of_n, verifier: checker, n: 16}
      - {strategy: beam, verifier: checker, n: 16}

  target-big:
    problems: *target
    seeds: [0]
    program_flops: *rules
    policy: &big-player {model: smollm2-1_7b, moves: true, user: "{question}", temperature: 1, max_tokens: 32, separator: "\n"}
    arms:
      - {strategy: majority, n: 4}

  floorplan:
    problems: &floorplan {game: floorplan, size: 3, count: 80, shuffle_seed: 0}
    seeds: [0]
    program_flops: *rules
    policy:
      model: smollm2-360m
      user: "{question}\nReply with one line for each block, in the form `A: row 2, column 3`."
      opening: "Here is the row and column of each block, A, B and C:\n"
      temperature: 0.6
      max_tokens: 96
    verifiers: *free-verifiers
    arms: *free-arms

  floorplan-game:
    problems: *floorplan
    seeds: [0]
    program_flops: *rules
    policy: *player
    verifiers: *checker
    arms: *game-arms

  floorplan-random:
    problems: *floorplan
    seeds: [0]
    program_flops: *rules
    policy: *random
    verifiers: *checker
    arms: *random-arms

  floorplan-big:
    problems: *floorplan
    seeds: [0]
    program_flops: *rules
    policy: *big-player
    arms:
      - {strategy: majority, n: 4}

  facts:
    problems: &facts {benchmark: elements, count: 80, shuffle_seed: 0}
    seeds: [0]
    policy: {model: smollm2-360m, user: &recall "{question} Reply with the number alone.", temperature: 0.6, max_tokens: 32, separator: "\n"}
    verifiers:
      judge: {label: 1.7B judge, model: smollm2-1_7b, system: *judge-system, user: *judge-user}
    arms:
      - {strategy: majority, n: 64}
      - {strategy: best_of_n, verifier: judge, n: 8}
      - {strategy: beam, verifier: judge, n: 1}
      - {strategy: beam, verifier: judge, n: 2}
      - {strategy: beam, verifier: judge, n: 3}
      - {strategy: beam, verifier: judge, n: 4}

  facts-big:
    problems: *facts
    seeds: [0]
    policy: {model: smollm2-1_7b, user: *recall, temperature: 0.6, max_tokens: 32, separator: "\n"}
    arms:
      - {strategy: majority, n: 4}

  debate:
    problems: {benchmark: svamp, count: 80, shuffle_seed: 0}
    seeds: [0]
    policy: *policy
    verifiers:
      whole: {label: whole traces, model: smollm2-1_7b, system: *judge-system, user: *judge-user}
      last_step:
        label: one step
        model: smollm2-1_7b
        system: *judge-system
        user: |-
          Question: {question}

          A student's work so far:
          {solution}

          Is the last line correct? Yes or No.
    arms:
      - {strategy: majority, n: 32}
      - {strategy: crux, verifier: last_step, n: 4}
      - {strategy: two_traces, verifier: whole, n: 4}
      - {strategy: best_of_n, verifier: whole, n: 4}

  # Picks svamp's step verifier: the model, prompt and way of combining scores with the best mean of two
  # AUROCs, one after three steps and one at a sample's end. `min` makes a judge score every step.
  step-verifiers:
    problems: {benchmark: svamp, split: development, count: 50, shuffle_seed: 0}
    seeds: [0]
    policy: *policy
    verifiers:
      answer:
        label: 1.7B, asked about the answer
        model: smollm2-1_7b
        system: *judge-system
        user: *judge-user
        combine: min
      so_far:
        label: 1.7B, asked about the work so far
        model: smollm2-1_7b
        system: *judge-system
        user: *step-user
        combine: min
      self_so_far:
        label: 360M, asked about the work so far
        model: smollm2-360m
        system: *judge-system
        user: *step-user
        combine: min
      arithmetic:
        program: arithmetic
    arms:
      - {strategy: best_of_n, verifier: answer, n: 8}
      - {strategy: best_of_n, verifier: so_far, n: 8}
      - {strategy: best_of_n, verifier: self_so_far, n: 8}
      - {strategy: best_of_n, verifier: arithmetic, n: 8}

  restarts:
    problems: {benchmark: svamp, count: 150, shuffle_seed: 0}
    seeds: [0]
    policy: *policy
    arms:
      - {strategy: restart_probe, n: 1}
      - {strategy: restart_probe, n: 2}
      - {strategy: restart_probe, n: 3}

# Each claim says that its treatment is more accurate than its baseline, and is fixed before its runs are
# recorded. A side with no n is read off its curve at the FLOPs that the other side spent.
claims:
  search_pays:
    statement: Search turns compute into accuracy.
    treatment: {study: svamp, strategy: majority, n: 32}
    baseline: {study: svamp, strategy: majority, n: 1}
  judge_same_samples:
    statement: The learned verifier beats voting on the same samples.
    treatment: {study: svamp, strategy: weighted, verifier: judge, n: 8}
    baseline: {study: svamp, strategy: majority, n: 8}
  judge_matched_compute:
    statement: The learned verifier beats voting at matched compute.
    treatment: {study: svamp, strategy: weighted, verifier: judge}
    baseline: {study: svamp, strategy: majority, n: 32}
  small_beats_big:
    statement: A small model with search beats a big one.
    treatment: {study: svamp, strategy: majority}
    baseline: {study: svamp-big, strategy: majority, n: 1}
  beam_beats_best_of_n:
    statement: Beam search beats best-of-N.
    treatment: {study: svamp, strategy: beam, verifier: step}
    baseline: {study: svamp, strategy: best_of_n, verifier: judge, n: 4}
  mcts_beats_best_of_n:
    statement: MCTS beats best-of-N.
    treatment: {study: svamp, strategy: mcts, verifier: step}
    baseline: {study: svamp, strategy: best_of_n, verifier: judge, n: 4}
  tests_beat_voting:
    statement: A programmatic verifier beats voting on code.
    treatment: {study: code, strategy: best_of_n, verifier: visible_test, n: 8}
    baseline: {study: code, strategy: majority, n: 8}
  frontier:
    statement: Residual search and verification advantage predict where search pays.
    frontier: true

# docs/frontier.md has the definitions and the rule.
frontier:
  pilot: 20
  scored: 60
  fewest_domains: 4
  training_tokens: {smollm2-360m: 4.0e+12, smollm2-1_7b: 1.1e+13}  # from the model cards
  domains:
    word problems: {study: svamp, verifier: judge, bigger: svamp-big, budget: 8, feedback: a larger model}
    MATH-500: {study: math500, verifier: self, feedback: the same model}
    code: {study: code, verifier: visible_test, bigger: code-big, feedback: one test}
    target: {study: target, verifier: judge, feedback: a larger model}
    target, checked: {study: target, verifier: checker, moved_from: target, feedback: "exact, at the end"}
    target, as a game:
      study: target-game
      verifier: checker
      bigger: target-big
      budget: 2
      moved_from: target, checked
      feedback: after each move
    floorplan: {study: floorplan, verifier: judge, feedback: a larger model}
    floorplan, checked: {study: floorplan, verifier: checker, moved_from: floorplan, feedback: "exact, at the end"}
    floorplan, as a game:
      study: floorplan-game
      verifier: checker
      bigger: floorplan-big
      budget: 2
      moved_from: floorplan, checked
      feedback: after each move
    facts: {study: facts, verifier: judge, bigger: facts-big, budget: 4, feedback: a larger model}
    debate: {study: debate, verifier: last_step, feedback: "a larger model, on one step"}

analysis:
  confidence: 0.95
  resamples: 20000
  seed: 0
  ranking_budget: 4

coverage:
  problems: [60, 200]
  accuracies: [0.05, 0.2, 0.65]
  correlations: [0.2, 0.5, 0.8]
  seeds: 3
  trials: 20000
