# shellcheck shell=bash
# Sourced by the other scripts: goes to the checkout's root, and installs what is missing.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
deps=$PWD/.deps

# The builds share most of their objects, so they share a cache.
# shellcheck disable=SC2034 # the other scripts use it
cached=("-DCMAKE_CXX_COMPILER_LAUNCHER=env;CCACHE_DIR=$deps/ccache;ccache")

# Kokkos's name for the architecture that is asked for, or else for this machine's first GPU, or else for an H100.
cuda_architecture() {
  local found
  found=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -m 1 '^[0-9]' || true)
  case ${SPOTWISE_CUDA_ARCH:-${found:-9.0}} in
    8.0 | AMPERE80) echo AMPERE80 ;;
    8.[6-9] | AMPERE86) echo AMPERE86 ;;
    9.0 | HOPPER90) echo HOPPER90 ;;
    *)
      echo "Kokkos 3.4 serves GPUs of compute capability 8.0 to 9.0, not ${SPOTWISE_CUDA_ARCH:-$found};" \
        "build with a newer one, as docs/building.md shows" >&2
      return 2
      ;;
  esac
}

kokkos_of() {
  if [[ $1 == cuda ]]; then echo "$deps/kokkos/cuda-$(cuda_architecture)"; else echo "$deps/kokkos/openmp"; fi
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

need_packages() {
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if [[ ${SPOTWISE_INSTALL_PACKAGES:-1} != 1 ]]; then
    echo "Set SPOTWISE_INSTALL_PACKAGES=1, or run this, and try again: sudo apt-get install ${missing[*]}" >&2 && exit 1
  fi
  echo "Installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# need_python NAME REQUIREMENTS [INTERPRETER] makes the virtual environment .deps/NAME.
need_python() {
  local environment=$deps/$1
  cmp -s "$2" "$environment/requirements.txt" && return 0
  need_packages python3 python3-venv
  "${3:-/usr/bin/python3}" -m venv "$environment"
  "$environment/bin/pip" install -q -r "$2"
  cp "$2" "$environment/requirements.txt"
}

has_conda() { command -v micromamba >/dev/null; }

# need_conda NAME PACKAGE... makes the conda-forge environment .deps/conda/NAME.
need_conda() {
  local environment=$deps/conda/$1
  [[ -e $environment/packages.txt && $(<"$environment/packages.txt") == "$*" ]] && return 0
  rm -rf "$environment"
  micromamba create -q -y -p "$environment" -c conda-forge "${@:2}"
  echo "$*" >"$environment/packages.txt"
}
