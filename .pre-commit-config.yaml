# The same pinned tools as CI, from the project's own .venv.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and the import rules
        entry: make lint
        language: system
        types_or: [python, toml]
        pass_filenames: false
