name: Changed tasks

on: pull_request

permissions:
  contents: read

concurrency:
  group: changed-tasks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  validate:
    uses: ./.github/workflows/validate.yml
    with:
      # HEAD is the pull request merged into its target, so its first parent is the target.
      changed-since: HEAD^1
