stages:
  record-mine:
    desc: Real model calls. `make record` runs this; `dvc repro` never does.
    frozen: true
    cmd: python -m crucible record mine
    params: [models, studies]
    outs:
      - cassettes/mine: {cache: false, persist: true}

  curve:
    cmd: python -m crucible.report.notebook curve
    # The section analysis is optional, and DVC requires each one in params, so the whole file is a dependency.
    deps: [notebooks/curve.ipynb, cassettes, params.yaml]
    params: [models, studies]
    outs:
      - notebooks/executed/curve.ipynb: {cache: false}
      - figures/curve.svg: {cache: false}
      - paper/results/curve.json: {cache: false}

  paper:
    cmd: python -m crucible.report.paper
    deps: [paper/main.typ, paper/style.typ, paper/style.css, paper/finding.md, paper/results, figures]
    outs:
      - paper/paper.pdf: {cache: false}
      - paper/paper.html: {cache: false}
      - README.md: {cache: false, persist: true}

  explorer:
    cmd: python -m crucible.site.explorer
    deps: [cassettes]
    params: [models, studies]
    outs:
      - site/explorer: {cache: false}

  pages:
    cmd: python -m crucible.site.pages
    deps: [cassettes, notebooks/executed, paper/results, paper/main.typ, paper/finding.md, params.yaml]
    params: [models, studies]
    outs:
      - site/numbers.html: {cache: false}
      - site/notebooks: {cache: false}
