#!/usr/bin/env bash
# Usage: soak.sh [PART...]. The long runs that docs/soak.md describes. Later parts run even if one fails.
. "$(dirname "$0")/setup.sh"
. scripts/asan.sh

soak_campaign() {
  tests/faults/campaign.py --seed "${SEED:-0}" --runs "${RUNS:-520}" --jobs 3
}

soak_leaks() {
  pytest -q -s --soak tests/faults/test_leaks.py
}

# In two halves, since it uses one core.
soak_simulation() {
  local half=$(((${SCHEDULES:-100000} + 1) / 2))
  printf '%s\n' 0 "$half" |
    xargs -P 2 -I FIRST env PMR_SEED=FIRST PMR_SCHEDULES="$half" go test -count=1 ./core/internal/agreement
}

soak_race() {
  go list ./... | grep -E "$sequential_packages" |
    PMR_SCHEDULES=1000 xargs go test -race -buildmode=default -short
}

soak_asan() {
  build_with_asan && asan_c_tests tests/c tests/faults/test_{alarms,campaign}.py && asan_python_tests "${asan_python_choice[@]}"
}

soak_asan_python() {
  build_with_asan && asan_python_tests tests/python
}

(($# > 0)) || set -- campaign leaks simulation race asan
for part; do
  [[ $(type -t "soak_$part") == function ]] || fail "the parts are campaign, leaks, simulation, race, asan and asan_python, not '$part'"
done

need_system verbs ofi iproute2 openmpi mpich
need_pmr
need_python_packages test
share_go_cache
unset PYTHONDONTWRITEBYTECODE

failed=()
for part; do
  step "$part"
  began=$SECONDS
  "soak_$part" || failed+=("$part")
  echo "$part took $((SECONDS - began)) s"
done
((${#failed[@]} == 0)) || fail "these parts failed: ${failed[*]}"
