name: crucible
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - git
  - pip:
      - --constraint constraints.txt
      - --editable .[notebooks]
