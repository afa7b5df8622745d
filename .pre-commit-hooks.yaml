- id: hipest
  name: hipest (no new manual HIP porting work)
  description: Refuses a commit that adds a manual site or a library with no HIP equivalent
  entry: hipest scan --baseline-ref HEAD --fail-on-new-manual
  language: python
  # A verdict depends on other files' macros and declarations, so the whole project is scanned.
  pass_filenames: false
  files: (?i)\.(cu|cuh|cuinl|icu|hip|c|cc|cp|cppm?|[chit]xx|[ch]\+\+|hh?|[hit]pp|inl|inc|tcc|py)$
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
