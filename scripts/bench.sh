#!/usr/bin/env bash
# Races pmr against Open MPI, MPICH and mpi4py. The arguments go to bench/run.py.
. "$(dirname "$0")/setup.sh"

need_system fortran openmpi mpich ofi
need_pmr
need_python_packages bench

exec python bench/run.py "$@"
