# cassettes -> replay -> tables -> notebooks -> figures and values -> paper and site. Every output is committed to git.
# A stage lists only the packages that it imports, which tests/report/test_stage_dependencies.py checks.
stages:
  record-svamp:
    desc: Real model calls. `make record STUDY=svamp` runs this; `dvc repro` never does.
    frozen: true
    cmd: python -m crucible record svamp
    params: [models.smollm2-360m, models.smollm2-1_7b, studies.svamp]
    outs:
      - cassettes/svamp: {cache: false, persist: true}

  record-step-verifiers:
    frozen: true
    cmd: python -m crucible record step-verifiers
    params: [models.smollm2-360m, models.smollm2-1_7b, studies.step-verifiers]
    outs:
      - cassettes/step-verifiers: {cache: false, persist: true}

  record-restarts:
    frozen: true
    cmd: python -m crucible record restarts
    params: [models.smollm2-360m, studies.restarts]
    outs:
      - cassettes/restarts: {cache: false, persist: true}

  record-svamp-big:
    frozen: true
    cmd: python -m crucible record svamp-big
    params: [models.smollm2-1_7b, studies.svamp-big]
    outs:
      - cassettes/svamp-big: {cache: false, persist: true}

  record-code:
    frozen: true
    cmd: python -m crucible record code --allow-code
    params: [models.smollm2-360m, studies.code]
    outs:
      - cassettes/code: {cache: false, persist: true}

  record-code-big:
    frozen: true
    cmd: python -m crucible record code-big --allow-code
    params: [models.smollm2-1_7b, studies.code-big]
    outs:
      - cassettes/code-big: {cache: false, persist: true}

  record-math500:
    frozen: true
    cmd: python -m crucible record math500
    params: [models.smollm2-1_7b-long, studies.math500]
    outs:
      - cassettes/math500: {cache: false, persist: true}

  record-math500-gpu:
    desc: Needs a GPU. See docs/clusters.md.
    frozen: true
    cmd: python -m crucible record math500-gpu
    params: [models.qwen2_5-1_5b, models.skywork-prm-1_5b, studies.math500-gpu]
    outs:
      - cassettes/math500-gpu: {cache: false, persist: true}

  record-math500-gpu-big:
    frozen: true
    cmd: python -m crucible record math500-gpu-big
    params: [models.qwen2_5-7b, studies.math500-gpu-big]
    outs:
      - cassettes/math500-gpu-big: {cache: false, persist: true}

  record-svamp-harnesses:
    frozen: true
    cmd: python -m crucible record svamp-harnesses
    params: [models.smollm2-1_7b, studies.svamp-harnesses]
    outs:
      - cassettes/svamp-harnesses: {cache: false, persist: true}

  record-proof-judge:
    frozen: true
    cmd: python -m crucible record proof-judge
    params: [models.smollm2-1_7b, studies.proof-judge]
    outs:
      - cassettes/proof-judge: {cache: false, persist: true}

  record-proofs:
    desc: Needs a GPU. See docs/harnesses.md.
    frozen: true
    cmd: sh -ec 'for study in q9_base q9_attempt q27_base q27_judge; do python -m crucible record $study; done'
    params:
      - models.qwen3_5-9b
      - models.qwen3_8-27b
      - studies.q9_base
      - studies.q9_attempt
      - studies.q27_base
      - studies.q27_judge
    outs:
      - cassettes/q9_base: {cache: false, persist: true}
      - cassettes/q9_attempt: {cache: false, persist: true}
      - cassettes/q27_base: {cache: false, persist: true}
      - cassettes/q27_judge: {cache: false, persist: true}

  record-frontier:
    desc: One stage for all, since DVC rewrites its lock file for each. `make record STUDY=name` records one.
    frozen: true
    cmd: sh -ec 'for study in target target-game target-random target-big floorplan floorplan-game floorplan-random floorplan-big facts facts-big debate; do python -m crucible record $study; done'
    params:
      - models.smollm2-360m
      - models.smollm2-1_7b
      - models.uniform
      - studies.target
      - studies.target-game
      - studies.target-random
      - studies.target-big
      - studies.floorplan
      - studies.floorplan-game
      - studies.floorplan-random
      - studies.floorplan-big
      - studies.facts
      - studies.facts-big
      - studies.debate
    outs:
      - cassettes/target: {cache: false, persist: true}
      - cassettes/target-game: {cache: false, persist: true}
      - cassettes/target-random: {cache: false, persist: true}
      - cassettes/target-big: {cache: false, persist: true}
      - cassettes/floorplan: {cache: false, persist: true}
      - cassettes/floorplan-game: {cache: false, persist: true}
      - cassettes/floorplan-random: {cache: false, persist: true}
      - cassettes/floorplan-big: {cache: false, persist: true}
      - cassettes/facts: {cache: false, persist: true}
      - cassettes/facts-big: {cache: false, persist: true}
      - cassettes/debate: {cache: false, persist: true}

  record-lab:
    desc: Real runs of the lab's two experiments, in the sandbox. `make record-lab` runs this.
    frozen: true
    cmd: python -m crucible.lab.executions
    deps: [crucible/lab/checked, cassettes/svamp]
    params: [models.smollm2-360m, models.smollm2-1_7b, studies.svamp]
    outs:
      - executions: {cache: false, persist: true}

  import-published:
    desc: Reads others' runs from the directory in CRUCIBLE_PUBLISHED, and keeps only aggregates. See docs/files.md.
    frozen: true
    cmd: PYTHONPATH=notebooks python -m support.import_published
    params: [models.qwen2_5-1_5b, models.qwen2_5-7b, analysis]
    outs:
      - aggregates: {cache: false, persist: true}

  replay:
    desc: Replays each study once, into the tables that later stages read and the trace explorer.
    cmd: python -m crucible.site.replay notebooks/support/study_tables.py
    deps:
      - cassettes
      - notebooks/support/study_tables.py
      - crucible/__init__.py
      - crucible/core
      - crucible/strategies
      - crucible/verifiers
      - crucible/settings
      - crucible/cassettes
      - crucible/games
      - crucible/runtime
      - crucible/analysis
      - crucible/studies
      - crucible/site
    params: [models, studies]
    outs:
      - tables: {cache: false}
      - site/explorer: {cache: false}

  # DVC runs one stage at a time, so notebooks share a stage to run in parallel. List the slowest first.
  # A study's tables hold a hash of its cassette, so they stand in for it as a dependency.
  curve:
    desc: Sampling, search and verifiers.
    cmd: python -m crucible.report.notebook curve ladder exchange size curve judge math500 code step_verifier restarts
    deps:
      - notebooks/ladder.ipynb
      - notebooks/exchange.ipynb
      - notebooks/size.ipynb
      - notebooks/curve.ipynb
      - notebooks/judge.ipynb
      - notebooks/math500.ipynb
      - notebooks/code.ipynb
      - notebooks/step_verifier.ipynb
      - notebooks/restarts.ipynb
      - tables/svamp
      - tables/svamp-big
      - tables/code
      - tables/code-big
      - tables/math500
      - tables/step-verifiers
      - tables/restarts
      - crucible/__init__.py
      - crucible/core
      - crucible/strategies
      - crucible/verifiers
      - crucible/settings
      - crucible/cassettes
      - crucible/games
      - crucible/runtime
      - crucible/analysis
      - crucible/studies
      - crucible/report
      - notebooks/support
    params:
      - models.smollm2-360m
      - models.smollm2-1_7b
      - models.smollm2-1_7b-long
      - studies.svamp
      - studies.svamp-big
      - studies.code
      - studies.code-big
      - studies.math500
      - studies.step-verifiers
      - studies.restarts
      - analysis
    outs:
      - notebooks/executed/ladder.ipynb: {cache: false}
      - figures/ladder.svg: {cache: false}
      - figures/searches.svg: {cache: false}
      - figures/difficulty.svg: {cache: false}
      - figures/tree.svg: {cache: false}
      - paper/results/ladder.json: {cache: false}
      - paper/results/ladder.csv: {cache: false}
      - paper/results/searches.csv: {cache: false}
      - paper/results/difficulty.csv: {cache: false}
      - notebooks/executed/exchange.ipynb: {cache: false}
      - figures/exchange.svg: {cache: false}
      - figures/ranking.svg: {cache: false}
      - paper/results/exchange.json: {cache: false}
      - paper/results/exchange.csv: {cache: false}
      - paper/results/ranking.csv: {cache: false}
      - notebooks/executed/size.ipynb: {cache: false}
      - figures/size.svg: {cache: false}
      - figures/size_difficulty.svg: {cache: false}
      - paper/results/size.json: {cache: false}
      - paper/results/size.csv: {cache: false}
      - notebooks/executed/curve.ipynb: {cache: false}
      - figures/curve.svg: {cache: false}
      - figures/seeds.svg: {cache: false}
      - paper/results/curve.json: {cache: false}
      - paper/results/curve.csv: {cache: false}
      - paper/results/seeds.csv: {cache: false}
      - notebooks/executed/judge.ipynb: {cache: false}
      - figures/differences.svg: {cache: false}
      - paper/results/judge.json: {cache: false}
      - paper/results/differences.csv: {cache: false}
      - notebooks/executed/math500.ipynb: {cache: false}
      - figures/math500.svg: {cache: false}
      - paper/results/math500.json: {cache: false}
      - paper/results/math500.csv: {cache: false}
      - notebooks/executed/code.ipynb: {cache: false}
      - figures/code.svg: {cache: false}
      - paper/results/code.json: {cache: false}
      - paper/results/code.csv: {cache: false}
      - notebooks/executed/step_verifier.ipynb: {cache: false}
      - paper/results/step_verifier.json: {cache: false}
      - notebooks/executed/restarts.ipynb: {cache: false}
      - paper/results/restarts.json: {cache: false}

  claims:
    desc: The frontier and the claims, which span most studies.
    cmd: python -m crucible.report.notebook claims frontier claims
    deps:
      - notebooks/frontier.ipynb
      - notebooks/claims.ipynb
      - tables
      - crucible/__init__.py
      - crucible/core
      - crucible/strategies
      - crucible/verifiers
      - crucible/settings
      - crucible/cassettes
      - crucible/games
      - crucible/runtime
      - crucible/analysis
      - crucible/studies
      - crucible/report
      - notebooks/support
    params: [models, studies, analysis, claims, frontier]
    outs:
      - notebooks/executed/frontier.ipynb: {cache: false}
      - figures/frontier.svg: {cache: false}
      - figures/floorplans.svg: {cache: false}
      - figures/moves.svg: {cache: false}
      - paper/results/frontier.json: {cache: false}
      - notebooks/executed/claims.ipynb: {cache: false}
      - paper/results/claims.json: {cache: false}
      - paper/results/claims.csv: {cache: false}

  supplement:
    desc: Interval coverage, harnesses, the studies that need a GPU, and published runs.
    cmd: python -m crucible.report.notebook supplement coverage harnesses full_size proofs published
    deps:
      - notebooks/coverage.ipynb
      - notebooks/harnesses.ipynb
      - notebooks/full_size.ipynb
      - notebooks/proofs.ipynb
      - notebooks/published.ipynb
      - tables/svamp-harnesses
      - tables/proof-judge
      - tables/q9_base
      - tables/q9_attempt
      - tables/q27_base
      - tables/q27_judge
      - tables/math500-gpu
      - tables/math500-gpu-big
      - aggregates
      - crucible/__init__.py
      - crucible/core
      - crucible/strategies
      - crucible/verifiers
      - crucible/settings
      - crucible/cassettes
      - crucible/games
      - crucible/runtime
      - crucible/analysis
      - crucible/studies
      - crucible/report
      - notebooks/support
    params:
      - models
      - studies.svamp-harnesses
      - studies.proof-judge
      - studies.q9_base
      - studies.q9_attempt
      - studies.q27_base
      - studies.q27_judge
      - studies.math500-gpu
      - studies.math500-gpu-big
      - analysis
      - coverage
    outs:
      - notebooks/executed/coverage.ipynb: {cache: false}
      - figures/coverage.svg: {cache: false}
      - paper/results/coverage.json: {cache: false}
      - paper/results/coverage.csv: {cache: false}
      - notebooks/executed/harnesses.ipynb: {cache: false}
      - figures/harnesses.svg: {cache: false}
      - figures/value_tool.svg: {cache: false}
      - paper/results/harnesses.json: {cache: false}
      - paper/results/harnesses.csv: {cache: false}
      - notebooks/executed/full_size.ipynb: {cache: false}
      - figures/full_size.svg: {cache: false}
      - paper/results/full_size.json: {cache: false}
      - notebooks/executed/proofs.ipynb: {cache: false}
      - paper/results/proofs.json: {cache: false}
      - notebooks/executed/published.ipynb: {cache: false}
      - figures/skywork.svg: {cache: false}
      - figures/stopping.svg: {cache: false}
      - paper/results/published.json: {cache: false}

  paper:
    cmd: python -m crucible.report.paper
    deps:
      - crucible/__init__.py
      - crucible/core
      - crucible/report/__init__.py
      - crucible/report/paper.py
      - paper/main.typ
      - paper/style.typ
      - paper/style.css
      - paper/sections
      - paper/finding.md
      - paper/results
      - figures
    outs:
      - paper/paper.pdf: {cache: false}
      - paper/paper.html: {cache: false}
      - README.md: {cache: false, persist: true}

  pages:
    cmd: python -m crucible.site.pages
    deps:
      - cassettes
      - notebooks/executed
      - paper/results
      - paper/sections
      - paper/finding.md
      - params.yaml
      - crucible/__init__.py
      - crucible/core
      - crucible/strategies
      - crucible/verifiers
      - crucible/settings
      - crucible/cassettes
      - crucible/report
      - crucible/audit
      - crucible/site
    outs:
      - site/numbers.html: {cache: false}
      - site/notebooks: {cache: false}

  lab:
    cmd: python -m crucible.lab.page
    deps:
      - executions
      - cassettes/svamp
      - tables/svamp
      - crucible/__init__.py
      - crucible/core
      - crucible/strategies
      - crucible/verifiers
      - crucible/settings
      - crucible/cassettes
      - crucible/games
      - crucible/runtime
      - crucible/analysis
      - crucible/studies
      - crucible/execution
      - crucible/sandbox
      - crucible/lab
    params: [models.smollm2-360m, models.smollm2-1_7b, studies.svamp]
    outs:
      - site/lab.html: {cache: false}
