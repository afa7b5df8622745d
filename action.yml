name: hipest
description: Show what a change does to the port from CUDA to HIP, and fail if it adds manual work
branding:
  icon: trending-down
  color: red

inputs:
  path:
    description: The folder to scan
    default: .
  config:
    description: Settings file; by default the nearest hipest.toml
    default: ""
  baseline-ref:
    description: The commit to compare with; by default the base of the pull request
    default: ""
  fail-on-new-manual:
    description: true or false; by default as in the settings file
    default: ""
  fail-on-new-cuda:
    description: true or false; fail on any new CUDA, for a port that is finished
    default: ""
  require-reasons:
    description: true or false; fail if a suppression gives no reason
    default: ""
  max-hours:
    description: Fail if the estimate is higher
    default: ""
  max-increase:
    description: Fail if the estimate grew by more hours
    default: ""
  history:
    description: History file in which to record this commit
    default: ""
  back-fill-weeks:
    description: With history, first fill in this many weekly points from git
    default: ""
  output-dir:
    description: Where the reports go
    default: hipest-reports

outputs:
  hours:
    description: The estimate
    value: ${{ steps.scan.outputs.hours }}
  manual-sites:
    description: The number of manual sites
    value: ${{ steps.scan.outputs.manual-sites }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install hipest
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # Not in the checkout, and with -I: Python would run a venv.py or pip.py that a pull request adds.
      run: |
        cd "$RUNNER_TEMP"
        "$PYTHON" -I -m venv hipest
        hipest/bin/python -I -m pip install --quiet "$GITHUB_ACTION_PATH"
    - id: scan
      name: Scan
      shell: bash
      # Inputs reach the shell as variables. Pasted into the script, a branch's name could run as code.
      env:
        SCAN_PATH: ${{ inputs.path }}
        CONFIG: ${{ inputs.config }}
        BASELINE_REF: ${{ inputs.baseline-ref }}
        FAIL_ON_NEW_MANUAL: ${{ inputs.fail-on-new-manual }}
        FAIL_ON_NEW_CUDA: ${{ inputs.fail-on-new-cuda }}
        REQUIRE_REASONS: ${{ inputs.require-reasons }}
        MAX_HOURS: ${{ inputs.max-hours }}
        MAX_INCREASE: ${{ inputs.max-increase }}
        HISTORY: ${{ inputs.history }}
        BACK_FILL_WEEKS: ${{ inputs.back-fill-weeks }}
        OUTPUT_DIR: ${{ inputs.output-dir }}
        PULL_REQUEST_BASE: ${{ github.event.pull_request.base.sha }}
      run: PATH="$RUNNER_TEMP/hipest/bin:$PATH" bash "$GITHUB_ACTION_PATH/integrations/github/scan.sh"
