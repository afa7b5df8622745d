- id: hipest
  name: hipest (no new manual HIP porting work)
  description: Refuses a commit that adds a manual site or a library with no HIP equivalent
  # A project adds other gates as `args`: --fail-on-new-cuda once the port is finished, or --require-reasons.
  entry: hipest scan --baseline-ref HEAD --fail-on-new-manual
  language: python
  # A verdict depends on other files' macros and declarations, so the whole project is scanned.
  pass_filenames: false
  # A file of nearly any name can be a source, a build file or GPU code in another language.
  files: (?i)^(?!.*\.(md|rst|png|jpe?g|gif|svg|pdf)$)
  types: []
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
