# Plan the shards, verify each on its own machine, and merge the results. See docs/reference/ci.md.
# Values reach the scripts through `env` only, so a task's name never becomes shell code.
name: Validate tasks

on:
  workflow_call:
    inputs:
      changed-since:
        description: Only the tasks changed since this revision. Empty means all.
        type: string
        default: ""
      no-cache:
        description: Rerun every test.
        type: boolean
        default: false

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  SINCE: ${{ inputs.changed-since }}
  NO_CACHE: ${{ inputs.no-cache && 'yes' || '' }}

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    outputs:
      matrix: ${{ steps.matrix.outputs.matrix }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: pyproject.toml
      - name: Divide the tasks
        id: matrix
        run: |
          matrix=$(scripts/run matrix ${SINCE:+--changed-since "$SINCE"})
          echo "matrix=$matrix" >>"$GITHUB_OUTPUT"

  verify:
    name: verify ${{ matrix.shard }}
    needs: plan
    # Actions rejects an empty matrix.
    if: needs.plan.outputs.matrix != '{"include":[]}'
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: pyproject.toml
      # Downloads and compiled objects, which are named by their hashes. Never results.
      - uses: actions/cache@v6
        with:
          path: |
            ~/.cache/swe-tasks/wheels
            ~/.cache/swe-tasks/origins
            ~/.cache/swe-tasks/objects
          key: swe-tasks-${{ matrix.runtimes }}-${{ strategy.job-index }}-${{ hashFiles('tasks/*/base.lock') }}
          restore-keys: swe-tasks-${{ matrix.runtimes }}-
      - name: Verify
        env:
          SHARD: ${{ matrix.shard }}
        run: |
          mkdir -p results
          scripts/run verify ${SINCE:+--changed-since "$SINCE"} ${NO_CACHE:+--no-cache} \
            --shard "$SHARD" --runner docker --check --controls --strength \
            --json >"results/${SHARD%/*}.json"
      - name: Lint
        if: ${{ !cancelled() }}
        env:
          TASKS: ${{ toJSON(matrix.tasks) }}
        run: jq -j '.[] + "\u0000"' <<<"$TASKS" | xargs -0 scripts/run lint --
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: results-${{ strategy.job-index }}
          path: results
          overwrite: true
      - uses: actions/upload-artifact@v7
        if: failure()
        with:
          name: logs-${{ strategy.job-index }}
          path: ~/.cache/swe-tasks/logs
          include-hidden-files: true
          if-no-files-found: ignore
          overwrite: true

  # The one check to require. It runs whatever came before, as a skipped check counts as passed.
  report:
    needs: [plan, verify]
    if: always()
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          # No `cache: pip`: saving it fails a job that has run no pip, as this one may not.
      - uses: actions/download-artifact@v8
        with:
          pattern: results-*
          path: results
          merge-multiple: true
      - name: Report
        env:
          PLAN: ${{ needs.plan.result }}
          VERIFY: ${{ needs.verify.result }}
        run: |
          if [ "$PLAN $VERIFY" = "success skipped" ]; then
            echo "No task is affected by this change." >>"$GITHUB_STEP_SUMMARY"
            exit 0
          fi
          status=0
          [ "$VERIFY" = success ] || status=1
          # A shard that died has left an empty file. Without it, the report names its tasks.
          mkdir -p results
          find results -type f -empty -delete
          if ! compgen -G 'results/*.json' >/dev/null; then
            echo "No shard gave a result. See the jobs' logs." >>"$GITHUB_STEP_SUMMARY"
            exit 1
          fi
          for format in markdown:md html:html junit:xml json:json; do
            scripts/run report results/*.json --format "${format%:*}" \
              --out "report/report.${format#*:}" || status=1
          done
          cat report/report.md >>"$GITHUB_STEP_SUMMARY"
          if [ "$VERIFY" != success ]; then
            printf '\n**A verify job did not pass.** Its log also has the lint findings.\n' \
              >>"$GITHUB_STEP_SUMMARY"
          fi
          exit "$status"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report
          if-no-files-found: ignore
          overwrite: true
