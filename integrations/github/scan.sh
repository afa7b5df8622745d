#!/usr/bin/env bash
# The scan step of action.yml, which sets the variables in capitals.
set -euo pipefail

base=$BASELINE_REF
if [[ -z $base && -n $PULL_REQUEST_BASE ]]; then
  if [[ $GITHUB_EVENT_NAME == pull_request && $(git -C "$SCAN_PATH" rev-parse HEAD) == "$GITHUB_SHA" ]]; then
    base='HEAD^1' # GitHub's trial merge is checked out, and its first parent is the target branch
  else
    base="$PULL_REQUEST_BASE..."
  fi
fi

settings=(${CONFIG:+"--config=$CONFIG"})
options=(${MAX_HOURS:+"--max-hours=$MAX_HOURS"} ${HISTORY:+"--history=$HISTORY"})
relative_gates=(${MAX_INCREASE:+"--max-increase=$MAX_INCREASE"})
for gate in "fail-on-new-manual=$FAIL_ON_NEW_MANUAL" "fail-on-new-cuda=$FAIL_ON_NEW_CUDA" \
  "require-reasons=$REQUIRE_REASONS"; do
  name=${gate%%=*}
  case $name:${gate#*=} in
    require-reasons:true) options+=("--$name") ;;
    "$name:true") relative_gates+=("--$name") ;;
    "$name:false") options+=("--no-$name") ;;
    "$name:") ;;
    *) echo "::error::$name must be true or false"; exit 2 ;;
  esac
done
if [[ -n $base ]]; then
  options+=("--baseline-ref=$base" ${relative_gates[@]+"${relative_gates[@]}"})
elif [[ ${#relative_gates[@]} -gt 0 ]]; then
  echo "::notice::There is no baseline outside a pull request, so the relative gates were not checked"
fi
options+=(${settings[@]+"${settings[@]}"})

if [[ -n $BACK_FILL_WEEKS ]]; then
  if [[ -z $HISTORY ]]; then echo "::error::back-fill-weeks needs history"; exit 2; fi
  # An old commit that cannot be read in full (exit code 3) is marked in the chart and fails nothing.
  hipest trend --git --every=week "--last=$BACK_FILL_WEEKS" "--history=$HISTORY" \
    ${settings[@]+"${settings[@]}"} -- "$SCAN_PATH" || [[ $? == 3 ]]
fi

status=0
hipest scan ${options[@]+"${options[@]}"} \
  "--output=$OUTPUT_DIR/"{result.json,report.html,summary.md,hipest.sarif} -- "$SCAN_PATH" || status=$?

# The reports are written when a gate fails (1) or the scan is incomplete (3), too.
if [[ $status == [013] ]]; then
  cat -- "$OUTPUT_DIR/summary.md" >>"$GITHUB_STEP_SUMMARY"
  # -I, because nothing in the checked-out folder may be imported.
  python -I -c '
import json, sys
summary = json.load(sys.stdin.buffer)["summary"]
print("hours={hours}\nmanual-sites={manual_sites}".format(**summary))
' <"$OUTPUT_DIR/result.json" >>"$GITHUB_OUTPUT"
  if [[ -n $HISTORY ]]; then
    hipest trend "--history=$HISTORY" "--output=$OUTPUT_DIR/trend.html" >/dev/null
  fi
fi
exit "$status"
