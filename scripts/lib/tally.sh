# shellcheck shell=bash
# Runs test suites one after another, whatever becomes of each, and adds up their results.

source "$(dirname "${BASH_SOURCE[0]}")/script.sh"

declare -A total=([passed]=0 [failed]=0 [skipped]=0)
table=()
logs=$root/build/logs

# bounded COMMAND...: runs a test runner with default signal handling, which a background job does
# not inherit, and interrupts it if it hangs.
bounded() { env --default-signal timeout --foreground --signal=INT --kill-after=1m 30m "$@"; }

# closing_line LOG: the last summary of pytest, Catch2 or CTest, in the form "N passed, N failed".
closing_line() {
  sed -E 's/^All tests passed \(.* in ([0-9]+) test cases?\)/\1 passed/; s/^test cases:[^|]*\| *//' "$1" |
    awk '/% tests passed, / { $0 = $NF - $4 " passed, " $4 " failed" } { print }' |
    grep -E '^[= ]*[0-9]+ (passed|failed|skipped|errors?|xfailed)\b' | tail -n 1 || true
}

# number_of WORDS LINE: the sum of the numbers that stand before one of the words.
number_of() { { grep -oE "[0-9]+ ($1)\b" <<<"$2" || true; } | awk '{ n += $1 } END { print n + 0 }'; }

# run_suite NAME COMMAND...: a suite that fails without counting a failure, as when it does not
# build, or that counts nothing at all, is one failure.
run_suite() {
  local name=$1 log=$logs/$1.log start=$SECONDS status line passed failed skipped
  printf '\n==== %s ====\n' "$name"
  set +e
  (
    set -e
    "${@:2}"
  ) 2>&1 | tee "$log"
  status=${PIPESTATUS[0]}
  set -e

  line=$(closing_line "$log")
  passed=$(number_of 'passed|xpassed' "$line")
  failed=$(number_of 'failed|errors?' "$line")
  skipped=$(number_of 'skipped|xfailed' "$line")
  if ((failed == 0 && (status != 0 || passed + skipped == 0))); then failed=1; fi
  ((total[passed] += passed, total[failed] += failed, total[skipped] += skipped, 1))
  table+=("$(printf '%-9s %6d %6d %7d %7d' "$name" "$passed" "$failed" "$skipped" $((SECONDS - start)))")
}

# print_totals: fails if any test did.
print_totals() {
  local line="${total[passed]} passed, ${total[failed]} failed"
  ((total[skipped] == 0)) || line+=", ${total[skipped]} skipped"
  printf '%s\n' '' 'suite     passed failed skipped seconds' "${table[@]}" '' "$line"
  ((total[failed] == 0))
}
