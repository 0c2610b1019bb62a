# shellcheck shell=bash
# The set-up behind the Makefile's targets. Each need_* function installs only what is missing.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

python=${PYTHON:-python3}
venv=$PWD/build/venv
go_version=$(sed -nE 's/^go ([0-9]+\.[0-9]+).*/\1/p' go.mod)

go_tags=netgo,osusergo,verbs,ofi
# These have no goroutines, and their long tests are slow under the race detector, so only `make soak` uses it on them.
# shellcheck disable=SC2034
sequential_packages='/(agreement|cart|collective|exact|heap|layout|mailbox|reduce)$'

# Installing the daemons' packages would start them, so those are only unpacked; slurm-client
# would install munge. Their partners start nothing, and must be of the same versions.
daemon_packages=(munge openssh-server slurm-client slurmctld slurmd)
daemon_partners=(libmunge2 openssh-client slurm-wlm-basic-plugins)

# The go.mod keeps Go's ./... out of the folder.
mkdir -p build
touch build/go.mod

step() { printf '\n== %s\n' "$*"; }
fail() { echo "error: $*" >&2; exit 1; }
has() { command -v "$1" >/dev/null; }
at_least() { printf '%s\n' "$2" "$1" | sort --version-sort --check=quiet; }

# meanwhile COMMAND...: runs it in the background, and holds back its output until `rejoin`.
# One runs at a time. It must install nothing, and it ends with the script.
meanwhile() {
  background_log=$(mktemp build/background.XXXXXX)
  set -m # gives it a process group
  "$@" </dev/null &>"$background_log" &
  background=$!
  set +m
}

# Shows the output of the background command, to its end, and fails if it did.
rejoin() {
  local status=0
  tail --lines=+1 --follow --sleep-interval=0.2 --pid="$background" "$background_log"
  wait "$background" || status=$?
  background=
  rm "$background_log"
  return "$status"
}

background=
trap '[[ -z $background ]] || { kill -- "-$background" 2>/dev/null; rm -f "$background_log"; } || :' EXIT

# With the compiler and the flags of cmake/go.cmake, the linters, the tests and the builds compile each
# package once between them. `make lint` runs vet.
share_go_cache() {
  GOFLAGS="$(go env GOFLAGS) -trimpath -buildmode=pie -tags=$go_tags -vet=off"
  CC=$(command -v "${CC:-cc}" || echo "${CC:-cc}")
  export GOFLAGS CC CGO_CFLAGS=-O2
}

# A stamp says what was last installed in the environment, and goes away with it.
is_stamped() { [[ -f $venv/$1.stamp && $(<"$venv/$1.stamp") == "$2" ]]; }
stamp() { echo "$2" >"$venv/$1.stamp"; }

apt_install() {
  local sudo=()
  has apt-get || fail "install what Debian calls $*, then try again"
  if ((EUID != 0)); then
    has sudo || fail "there is no sudo; as root, run: apt-get install $*"
    sudo=(sudo)
  fi
  step "Installing $* with apt"
  if [[ ! $(find build -maxdepth 1 -name apt.updated -mmin -30) ]]; then
    "${sudo[@]}" apt-get update -qq && touch build/apt.updated ||
      echo "warning: going on with the package lists at hand" >&2
  fi
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=300 "$@" >build/apt.log || fail "apt-get failed; see build/apt.log"
}

has_header() { "$1" -E -include "$2" -x c /dev/null &>/dev/null; }

# Prints those of the packages that Debian's package manager has not installed.
not_installed() {
  local package
  has dpkg-query || return 0
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || echo "$package"
  done
}

has_python_headers() {
  [[ -f $("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]]
}

# Prints the packages that a part of the system lacks.
missing_packages() {
  case $1 in
    c) has_header cc stdio.h || echo gcc libc6-dev ;;
    c++) has c++ || echo g++ ;;
    fortran) has gfortran || echo gfortran ;;
    gdb | git | pkg-config) has "$1" || echo "$1" ;;
    openmpi) has_header mpicc.openmpi mpi.h || echo openmpi-bin libopenmpi-dev ;;
    mpich) has_header mpicc.mpich mpi.h || echo mpich libmpich-dev ;;
    verbs) has_header cc infiniband/verbs.h || echo libibverbs-dev ;;
    ofi) has_header cc rdma/fabric.h || echo libfabric-dev ;;
    iproute2) not_installed iproute2 ;;
    testbeds)
      not_installed bubblewrap busybox-static cpio ibverbs-providers iproute2 kmod qemu-system-x86 \
        strace libpmix-dev "${daemon_partners[@]}"
      ;;
    python)
      local name
      name=$(basename "$python")
      "$python" -c 'import ensurepip' 2>/dev/null || echo "$name-venv"
      has_python_headers 2>/dev/null || echo "$name-dev"
      ;;
  esac
}

in_venv=
need_venv() {
  # An environment works only where it was made, and with the interpreter that made it.
  local origin
  "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
    fail "pmr needs Python 3.10 or newer; name one, as in: make PYTHON=python3.12"
  origin="$venv $("$python" -c 'import sys; print(sys.base_prefix, sys.version)')"
  if ! is_stamped origin "$origin"; then
    step "Making a Python environment in build/venv"
    rm -rf build/{venv,cmake,go,golangci-lint}
    "$python" -m venv "$venv"
    stamp origin "$origin"
  fi
  export PATH=$venv/bin:$PATH
  in_venv=yes
}

# need_system PART...: those parts, a C compiler, and the Python environment, which goes on PATH.
need_system() {
  local part missing
  read -ra missing <<<"$(for part in c python "$@"; do missing_packages "$part"; done | xargs)"
  ((${#missing[@]} == 0)) || apt_install "${missing[@]}"
  [[ $in_venv ]] || need_venv

  # Ubuntu 22.04 has gfortran 12 beside its default, which is too old for the module.
  if [[ " $* " == *" fortran "* ]] && ! at_least "$(gfortran -dumpversion)" 12; then
    has gfortran-12 || apt_install gfortran-12
    ln -sf "$(command -v gfortran-12)" "$venv/bin/gfortran"
  fi
}

# need_python_packages LIST...: the packages in scripts/requirements/LIST.txt.
need_python_packages() {
  local list file bytecode
  for list; do
    file=scripts/requirements/$list.txt
    is_stamped "$list" "$(<"$file")" && continue
    step "Installing the Python packages in $file"
    # Every rank imports NumPy. Of the other packages, few files are ever imported.
    if [[ $list == build ]]; then bytecode=--compile; else bytecode=--no-compile; fi
    python -m pip install --quiet --disable-pip-version-check "$bytecode" -r "$file"
    stamp "$list" "$(<"$file")"
  done
}

# conda_folder NAME SPEC...: packages from conda-forge, in build/NAME.
conda_folder() {
  is_stamped "$1" "${*:2}" && [[ -d build/$1 ]] && return
  need_python_packages conda
  step "Installing ${*:2} from conda-forge in build/$1"
  rm -rf "build/$1" "$venv/$1.stamp"
  python scripts/conda_install.py "$PWD/build/$1" "${@:2}"
  stamp "$1" "${*:2}"
}

# As conda_folder, for programs, which go on PATH.
need_conda() {
  conda_folder "$@"
  export PATH=$PWD/build/$1/bin:$PATH
}

# Unpacks sshd, munge and Slurm in build/daemons, unless the system has them all.
need_daemons() {
  local deb program libraries
  [[ $(not_installed "${daemon_packages[@]}") ]] || return 0
  [[ -d build/daemons ]] && is_stamped daemons "$(dpkg-query -W "${daemon_partners[@]}")" && return
  apt_install "${daemon_partners[@]}"
  step "Unpacking ${daemon_packages[*]} in build/daemons"
  rm -rf build/daemons "$venv/daemons.stamp"
  mkdir -p build/daemons/debs
  (cd build/daemons/debs && apt-get -qq -o APT::Sandbox::User=root download "${daemon_packages[@]}")
  for deb in build/daemons/debs/*.deb; do
    dpkg-deb --extract "$deb" build/daemons
    dpkg-deb --field "$deb" Depends | grep -Po '(^|, )\K(lib|zlib)[^ ,]+' >>build/daemons/libraries
  done
  # An installation would give these their plain names.
  find build/daemons/usr/sbin -name '*-wlm' | while read -r program; do
    ln -sfr "$program" "${program%-wlm}"
  done
  mapfile -t libraries < <(sort -u build/daemons/libraries)
  mapfile -t libraries < <(not_installed "${libraries[@]}")
  ((${#libraries[@]} == 0)) || apt_install "${libraries[@]}"
  stamp daemons "$(dpkg-query -W "${daemon_partners[@]}")"
}

installed_go_version() {
  GOTOOLCHAIN=local go version 2>/dev/null | sed -nE 's/^go version go([0-9]+\.[0-9]+).*/\1/p'
}

# The distributions' Go is years older than go.mod's.
use_own_go() {
  need_conda go "go-nocgo=$go_version"
  # That package turns cgo off and names no compiler, but it works with the system's.
  unset GOROOT
  export CGO_ENABLED=1 CC=${CC:-cc}
}

need_go() {
  at_least "$(installed_go_version)" "$go_version" || use_own_go
}

# Prints all that a build depends on. Headers that have appeared since the last one add a provider.
pmr_sources() {
  go version && missing_packages verbs && missing_packages ofi && echo "${CMAKE_ARGS-}" &&
    find cbind cmake core fortran python CMakeLists.txt go.mod go.sum pyproject.toml setup.py \
      \( -name __pycache__ -o -name '*.egg-info' \) -prune -o -type f -print0 |
    sort -z | xargs -0 sha256sum
}

# install_pmr PATH: from this checkout, or from its wheel.
install_pmr() {
  local sources
  sources=$(pmr_sources)
  rm -f "$venv/pmr.stamp"
  python -m pip install --quiet --disable-pip-version-check --no-build-isolation --no-deps \
    --force-reinstall "$1"
  stamp pmr "$sources"
}

# Installs this checkout in the environment, if a source has changed since the last time.
need_pmr() {
  need_go
  need_python_packages build
  is_stamped pmr "$(pmr_sources)" && [[ -x $venv/bin/pmr ]] && return
  step "Building pmr and installing it in build/venv"
  install_pmr .
}

# Builds in build/cmake, with warnings as errors. It leaves out what gopy generates, which need_pmr builds.
build_with_cmake() {
  need_python_packages build
  cmake -S . -B build/cmake -GNinja --log-level=WARNING -DPMR_WERROR=ON -DPMR_PYTHON=ON \
    -DPMR_GOPY=OFF -DPython_EXECUTABLE="$venv/bin/python" -DGO_EXECUTABLE="$(command -v go)"
  cmake --build build/cmake -- --quiet
}
