#!/usr/bin/env bash
# Usage: run.sh RANKS. Runs the Python and the Fortran solver.
. "$(dirname "$0")/setup.sh"

ranks=$1
[[ $ranks =~ ^[1-9][0-9]*$ ]] || fail "N is the number of ranks, as in N=4, and cannot be '$ranks'"

need_system fortran
need_pmr

solver=build/examples/poisson
if [[ ! $solver -nt examples/poisson.f90 || ! $solver -nt $venv/pmr.stamp ]]; then
  step "Compiling examples/poisson.f90"
  mkdir -p build/examples
  # pmr config quotes its words for the shell.
  eval "gfortran -O2 -Jbuild/examples $(pmr config --fortran | tr '\n' ' ') examples/poisson.f90" \
    "$(pmr config --libs) -o $solver"
fi

step "pmr run -n $ranks python examples/poisson.py"
pmr run -n "$ranks" python examples/poisson.py
step "pmr run -n $ranks $solver"
pmr run -n "$ranks" $solver
