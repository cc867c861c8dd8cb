stages:
  record-mine:
    desc: Real model calls. `make record` runs this; `dvc repro` never does.
    frozen: true
    cmd: python -m crucible record mine
    params: [models, studies.mine]
    outs:
      - cassettes/mine: {cache: false, persist: true}

  curve:
    cmd: python -m crucible.report.notebook curve
    deps: [notebooks/curve.ipynb, cassettes]
    params: [models, studies, analysis]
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
    deps: [cassettes, notebooks/executed, paper/results, paper/main.typ, paper/finding.md]
    params: [models, studies, analysis]
    outs:
      - site/numbers.html: {cache: false}
      - site/notebooks: {cache: false}
