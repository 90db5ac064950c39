site_name: likeliest
site_description: Maximum-likelihood estimation from one line of model text.
use_directory_urls: false

nav:
  - Start: index.md
  - Guides:
      - Recipes: recipes.md
      - Tutorial: tutorial.md
      - Coming from other tools: migrating.md
  - Models and data:
      - The model language: language.md
      - Families: families.md
      - Your data: data.md
      - Signals: signals.md
      - Large data: scale.md
  - Results:
      - Verdicts: verdicts.md
      - Uncertainty: uncertainty.md
      - Checking a model: model-checks.md
      - Plots and reports: plots.md
      - Saving results: storage.md
  - Theory:
      - Bounds and simulation: bounds.md
      - Derivations: derive.md
      - Studies: studies.md
  - Reference:
      - Command line: command-line.md
      - Python: api.md
      - Limits: limits.md
      - Speed: speed.md
      - Reliability: reliability.md
      - Architecture: architecture.md

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

hooks: [scripts/families_page.py, scripts/typeset.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            members_order: source
            filters: ["!^_", "!^(problem|solutions?)$"]
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
