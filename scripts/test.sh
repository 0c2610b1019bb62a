#!/usr/bin/env bash
# Runs every test.
. "$(dirname "$0")/setup.sh"

need_system c++ fortran git pkg-config openmpi mpich
need_pmr
need_python_packages test

step "go test"
go test ./...
step "go test -race"
go test -race ./...

step "ctest"
build_with_cmake
ctest --test-dir build/cmake --output-on-failure --no-tests=error

step "pytest"
pytest -q
step "pytest with PMR_DIRECT=0"
PMR_DIRECT=0 pytest -q -m "not once"
