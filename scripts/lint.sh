#!/usr/bin/env bash
# Runs every linter.
. "$(dirname "$0")/setup.sh"

# These are the files that golangci-lint, which includes vet, does not see.
go_vet() {
  step "go vet for arm64, without cgo and so without the optional providers"
  GOARCH=arm64 CGO_ENABLED=0 go vet ./core/...
}

need_system
# golangci-lint cannot read the standard library of a Go newer than its own.
[[ $(installed_go_version) == "$go_version" ]] || use_own_go
share_go_cache
# Go's tools otherwise spend much of their time on collecting garbage.
export GOGC=${GOGC:-400}
meanwhile go_vet

need_system c++ fortran openmpi verbs ofi
need_python_packages build lint
need_conda golangci-lint golangci-lint=2.12.2

step "ruff"
ruff check
ruff format --check
step "Notebooks without outputs"
! grep -l '"output_type"' notebooks/*.ipynb || fail "clear these with Edit > Clear Outputs of All Cells"
step "mypy"
mypy

step "The headers for programs written for pMR, with warnings as errors"
strict=(-fsyntax-only -Wall -Wextra -Werror -pedantic -DPMR_COMPAT -Icbind/include)
mpicc.openmpi -std=c99 "${strict[@]}" tests/compat/*.c
for standard in c++11 c++20; do
  mpicxx.openmpi -std=$standard -fopenmp "${strict[@]}" tests/compat/*.cpp
done
step "Fortran, with warnings as errors"
mkdir -p build/lint
(cd build/lint && mpifort.openmpi -std=f2018 -O2 -Wall -Wextra -Werror -c \
  ../../fortran/{pmr,pmr_mpi}.f90 ../../examples/*.f90)

rejoin
step "gofmt"
gofmt -d cbind core
step "golangci-lint"
golangci-lint run
(cd core/internal/reduce/generate && golangci-lint run)

step "C, with warnings as errors"
build_with_cmake
