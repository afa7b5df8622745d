# Include this from .gitlab-ci.yml, and set HIPEST_SOURCE to what pip should install: a git URL or a folder.
.hipest:
  image: python:3.12
  variables:
    GIT_DEPTH: "0"
    HIPEST_PATH: .
    # Once the port is finished, add --fail-on-new-cuda. --require-reasons asks one of every suppression.
    HIPEST_GATES: --fail-on-new-manual
  before_script:
    # -I, or Python would run a pip.py that a merge request adds.
    - python -I -m pip install --quiet "${HIPEST_SOURCE:?set HIPEST_SOURCE to the git URL or folder of hipest}"
  artifacts:
    when: always
    paths: [hipest-reports/]
    reports:
      codequality: hipest-reports/gl-code-quality-report.json

hipest-gate:
  extends: .hipest
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    # The first variable is set only in a merged-results pipeline, where the target branch is merged in.
    - >-
      hipest scan $HIPEST_GATES
      --baseline-ref "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
      -o hipest-reports/gl-code-quality-report.json -o hipest-reports/summary.md -o hipest-reports/report.html
      -- "$HIPEST_PATH"

# This job also writes the Code Quality report with which GitLab compares that of a merge request.
hipest-trend:
  extends: .hipest
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  resource_group: hipest-history
  cache:
    key: hipest-history
    paths: [hipest-history.jsonl]
    when: always
  script:
    # An old commit that cannot be read in full (exit code 3) is marked in the chart and fails nothing.
    - >-
      hipest trend --git --every week --last 52 --history hipest-history.jsonl -o hipest-reports/trend.html
      -- "$HIPEST_PATH" || test $? = 3
    - >-
      hipest scan --history hipest-history.jsonl
      -o hipest-reports/gl-code-quality-report.json -o hipest-reports/report.html -- "$HIPEST_PATH"
