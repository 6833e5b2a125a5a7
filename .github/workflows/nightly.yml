name: All tasks

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  validate:
    uses: ./.github/workflows/validate.yml
    with:
      no-cache: true

  gold:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: pyproject.toml
      - name: Grade each task's own solution
        shell: bash
        run: |
          scripts/run grade gold --runner docker --no-cache --json >gold.json
          jq -e '.results | length > 0 and all(.status == "resolved")' gold.json
