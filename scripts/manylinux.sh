# shellcheck shell=bash
# Builds the sdist, and from it wheels that run on machines much older than this one.

oldest_glibc=2.28
manylinux=$PWD/build/glibc-$oldest_glibc
sdist_folder=$PWD/build/sdist

python_version() { python -c 'import sysconfig; print(sysconfig.get_python_version())'; }

# $manylinux/cc: the system's compiler, with the headers and libraries of the oldest glibc.
need_manylinux() {
  local machine platform libraries
  machine=$(uname -m)
  platform=linux-${machine/x86_/}
  # The system's own libgcc needs the system's glibc.
  need_conda "${manylinux##*/}" "sysroot_$platform=$oldest_glibc" "libgcc-devel_$platform=12" patchelf
  local root=$manylinux/$machine-conda-linux-gnu/sysroot
  libraries=("$root/usr/lib64" "$root/lib64" "$manylinux"/lib/gcc/*/*)
  # The headers of the providers and of Python come from the system.
  local command=("${CC:-cc}" --sysroot="$root" -B"$root/usr/lib64" "${libraries[@]/#/-L}" -idirafter /usr/include)
  command+=(-Werror=implicit-function-declaration) # as in CMakeLists.txt, for the C in the Go packages
  printf '#!/usr/bin/env bash\nexec %s "$@"\n' "${command[*]@Q}" >"$manylinux/cc"
  chmod +x "$manylinux/cc"
}

build_sdist() {
  need_python_packages build wheel
  step "Building the sdist"
  # setuptools would also pack the files that an earlier build has listed.
  rm -rf "$sdist_folder" python/*.egg-info
  python -m build --sdist --no-isolation --outdir "$sdist_folder" &>build/sdist.log ||
    fail "the sdist was not built; see build/sdist.log"
}

# need_wheel VERSION: the wheel for that Python in build/wheels/VERSION, made from build_sdist's archive.
need_wheel() {
  local version=$1 folder=$PWD/build/wheels/$1 sources pip
  need_go
  sources=$(pmr_sources && sha256sum MANIFEST.in README.md scripts/manylinux.sh)
  is_stamped "wheel-$version" "$sources" && [[ -d $folder ]] && return
  need_manylinux
  if [[ $version == "$(python_version)" ]]; then
    pip=(python -m pip wheel --no-build-isolation)
  else
    conda_folder "python-$version" "python=$version" pip
    pip=("$PWD/build/python-$version/bin/python" -m pip wheel)
  fi

  step "Building the wheel for Python $version and glibc $oldest_glibc"
  local work=$PWD/build/wheels/work
  rm -rf "$folder" "$work"
  mkdir -p "$work/sources"
  # Given the archive, pip would answer from its cache of wheels.
  tar -xf "$sdist_folder"/*.tar.gz -C "$work/sources" --strip-components=1
  CC=$manylinux/cc CMAKE_ARGS="${CMAKE_ARGS-} -DPMR_ALL_PROVIDERS=ON" PIP_COMPILE=0 \
    "${pip[@]}" --quiet --disable-pip-version-check --no-deps --wheel-dir "$work" "$work/sources"
  auditwheel repair --only-plat --plat "manylinux_${oldest_glibc/./_}_$(uname -m)" \
    --wheel-dir "$folder" "$work"/*.whl
  rm -rf "$work"
  stamp "wheel-$version" "$sources"
}

# As need_pmr, but installs what users get.
need_pmr_from_wheel() {
  build_sdist
  need_wheel "$(python_version)"
  install_pmr "build/wheels/$(python_version)"/*.whl
}
