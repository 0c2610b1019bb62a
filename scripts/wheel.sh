#!/usr/bin/env bash
# Usage: wheel.sh FOLDER [VERSION...]. Puts the sdist there, and a wheel for each version of Python.
. "$(dirname "$0")/setup.sh"
. scripts/manylinux.sh

destination=$1
shift
[[ $destination ]] || fail "DIST is the folder for the packages, and cannot be empty"
claimed=$(sed -nE 's/.*"Programming Language :: Python :: (3\.[0-9]+)".*/\1/p' pyproject.toml | xargs)
for version; do
  [[ " $claimed " == *" $version "* ]] || fail "PYTHONS holds some of $claimed, and cannot hold '$version'"
done

need_system verbs ofi
(($# > 0)) || set -- "$(python_version)"
build_sdist
packages=("$sdist_folder"/*.tar.gz)
for version; do
  need_wheel "$version"
  packages+=("build/wheels/$version"/*.whl)
done

step "Packages in $destination"
mkdir -p -- "$destination"
cp -- "${packages[@]}" "$destination"
printf '%s\n' "${packages[@]##*/}"
