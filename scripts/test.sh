#!/usr/bin/env bash
# Runs every test. QUICK=1 leaves out those that are marked slow, and the bindings' second pass.
. "$(dirname "$0")/setup.sh"
. scripts/asan.sh
. scripts/manylinux.sh

go_tests() {
  step "go test"
  go list ./... | grep -E "$sequential_packages" | xargs go test
  step "go test -race"
  # Many packages mostly wait. By default, each process would also sleep a second at its exit.
  go list ./... | grep -Ev "$sequential_packages" |
    GORACE=atexit_sleep_ms=20 xargs go test -race -buildmode=default -p "$workers"
}

# One target at a time, each from the seeds in its source. `go test -fuzz` would compile the standard
# library again with the fuzzer's counters, so only our own packages get those.
fuzz() {
  local program=$PWD/build/fuzz/test corpus=$PWD/build/fuzz/corpus
  grep -rEo --include='*_test.go' '^func Fuzz\w+' cbind core | while IFS=': ' read -r file _ target; do
    step "Fuzzing $target"
    go test -c -gcflags=pmr/...=-d=libfuzzer -ldflags=-w -o "$program" "./$(dirname "$file")"
    env -C "$(dirname "$file")" "$program" -test.run='^$' -test.fuzz="^$target\$" -test.timeout=10m \
      -test.fuzztime=20000x -test.fuzzminimizetime=100x -test.fuzzcachedir="$corpus"
  done
}

# run_pytest TITLE MARKERS [OPTION...]: the patient tests side by side, and then the others alone.
run_pytest() {
  local pytest=(pytest -q --durations=10 --programs="$programs" "${@:3}")
  step "$1, $workers at a time"
  "${pytest[@]}" -m "patient$2" -n "$workers" --dist loadgroup --no-loadscope-reorder
  step "$1, the tests that need the machine to themselves"
  "${pytest[@]}" -m "punctual$2"
}

# Two cores stay busy while one test sleeps.
workers=3

need_system verbs ofi
need_go
share_go_cache
meanwhile go_tests

need_system c++ fortran gdb git pkg-config openmpi mpich testbeds
need_daemons
need_pmr_from_wheel
need_python_packages docs test conda
fuzz
step "ctest"
build_with_cmake
ctest --test-dir build/cmake --output-on-failure --no-tests=error
rejoin

# Without bytecode, each worker and each Python rank would compile the tests again.
unset PYTHONDONTWRITEBYTECODE
programs=$PWD/build/test-programs
rm -rf "$programs"
run_pytest pytest "${QUICK:+ and not slow}" ${QUICK:+--cmake-build=build/cmake}
PMR_DIRECT=0 run_pytest "pytest with PMR_DIRECT=0" " and not once${QUICK:+ and not slow}" ${QUICK:+--ignore=tests/python --ignore=tests/fortran}

step "pytest under AddressSanitizer"
build_with_asan
asan_c_tests "${asan_c_choice[@]}"
asan_python_tests "${asan_python_choice[@]}"
