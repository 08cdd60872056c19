site_name: sparsetc
site_description: Label millions of rows from a few labels, or from none
use_directory_urls: false  # so that the built pages can be opened as files
exclude_docs: |
  /*.py
  __pycache__/
hooks: [docs/hooks.py]
watch: [sparsetc, CHANGELOG.md, CONTRIBUTING.md]

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guide:
      - Labelling in the browser: page.md
      - Labeler: labeler.md
      - The command line: command-line.md
      - Estimators: python.md
      - Text, and no labels: text.md
      - Pictures and encoders: encoders.md
      - A costly labeller: asking.md
      - Numbers and tags: numbers-and-tags.md
      - Graphs: graphs.md
      - Single cells: single-cells.md
      - More than fits in memory: large-data.md
      - Audits and queries: labeling.md
      - Trusting the labels: trust.md
      - Linear or kernel?: linear-or-kernel.md
      - The solver alone: solver.md
  - Methods:
      - The default's algorithm: algorithm.md
      - Single models: models.md
      - Search and solvers: methods.md
      - Accuracy: accuracy.md
      - Performance: performance.md
  - Reference:
      - Glossary: glossary.md
      - sparsetc: api/sparsetc.md
      - sparsetc.regularizers: api/regularizers.md
      - sparsetc.kernel_check: api/kernel_check.md
      - sparsetc.report: api/report.md
      - sparsetc.results: api/results.md
      - sparsetc.exceptions: api/exceptions.md
      - The file format: file-format.md
  - Project:
      - Changelog: repository/CHANGELOG.md
      - Examples: repository/examples/README.md
      - Contributing: repository/CONTRIBUTING.md

validation:
  nav:
    omitted_files: warn
    not_found: warn
    absolute_links: warn
  links:
    not_found: warn
    anchors: warn
    absolute_links: warn
    unrecognized_links: warn

theme:
  name: material
  font: false  # the site loads nothing from other hosts
  icon:
    logo: material/label-multiple-outline
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [docs/parameters.py]
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
