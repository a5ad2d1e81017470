name: DR16

on:
  workflow_dispatch:
    inputs:
      tier:
        description: The tier to check. "mocks" takes days, and needs a runner of your own.
        type: choice
        options: [data, mocks]
        default: data
      runner:
        description: The runner's label
        default: ubuntu-24.04

permissions:
  contents: read

concurrency: dr16

jobs:
  regression:
    name: Published values on the public DR16 files
    runs-on: ${{ inputs.runner }}
    # GitHub's own runners stop after six hours, whatever this says.
    timeout-minutes: 7200
    defaults:
      run:
        shell: bash
    env:
      TIER: ${{ inputs.tier }}
    steps:
      - uses: actions/checkout@v4
        with:
          # On a runner of your own, the next run carries on from data/ and build/.
          clean: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Restore the downloads
        id: downloads
        if: runner.environment == 'github-hosted'
        uses: actions/cache/restore@v4
        with:
          path: data
          key: dr16-inputs-${{ hashFiles('data_manifest.txt') }}
      - run: make data
      # Saved now, so that a failed check does not cost SDSS another download.
      - name: Keep the downloads
        if: runner.environment == 'github-hosted' && steps.downloads.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: data
          key: ${{ steps.downloads.outputs.cache-primary-key }}
      - run: make regression TIER="$TIER" | tee regression.log
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: dr16-regression
          path: regression.log
