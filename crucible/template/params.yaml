# Crucible's docs/studies.md describes each field.
models:
  model:
    # On the Hugging Face hub, or a directory. Recording adds its revision: delete that when you change the name.
    name: HuggingFaceTB/SmolLM2-360M-Instruct

studies:
  mine:
    # The columns are id, question, and answer or tests; choices and answer_type are optional.
    # ask_for_box appends "Put your final answer in \boxed{}." to each question that has an answer.
    # For a public set: {benchmark: gsm8k, count: 50}.
    problems: {file: problems.csv, ask_for_box: true}
    seeds: [0, 1]
    policy:
      model: model
      user: "{question}"
      temperature: 0.6
      max_tokens: 320
      separator: "\n"
    verifiers:
      judge:
        model: model
        user: |-
          Question: {question}

          An answer:
          {solution}

          Is this correct? Reply with Yes or No.
    arms:
      - {strategy: majority, n: 8}
      - {strategy: best_of_n, verifier: judge, n: 4}
      - {strategy: weighted, verifier: judge, n: 4}

analysis:
  confidence: 0.95
