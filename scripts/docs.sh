#!/usr/bin/env bash
# Writes the reference in build/docs.
. "$(dirname "$0")/setup.sh"

need_system
need_pmr
need_python_packages docs

step "The reference"
python scripts/reference/generate.py build/docs
