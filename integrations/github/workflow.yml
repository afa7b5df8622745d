# Copy to .github/workflows/hipest.yml, and replace OWNER/hipest@main with where you keep hipest.
name: HIP port

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      security-events: write
      actions: read # upload-sarif needs it in a private repository
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # the trial merge of a pull request, and its base
          persist-credentials: false
      # The uploads below would follow a link that a pull request puts among the reports.
      - run: test ! -e hipest-reports || find hipest-reports -type l -delete
      - uses: OWNER/hipest@main
        with:
          fail-on-new-manual: true
          # fail-on-new-cuda: true # once the port is finished
          # require-reasons: true # for every suppression
      # Remove this step if the repository has no code scanning, or it fails the job.
      - if: ${{ !cancelled() && hashFiles('hipest-reports/hipest.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: hipest-reports/hipest.sarif
          category: hipest
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: hipest-reports
          path: hipest-reports

  trend:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    concurrency: hipest-history
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      # If the cache is lost, the back-fill makes the weekly points again.
      - uses: actions/cache@v4
        with:
          path: hipest-history.jsonl
          key: hipest-history-${{ github.sha }}
          restore-keys: hipest-history-
      - uses: OWNER/hipest@main
        with:
          history: hipest-history.jsonl
          back-fill-weeks: 52
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: hipest-trend
          path: hipest-reports/trend.html
