# shellcheck shell=bash
# Sourced by the other scripts: goes to the checkout's root, and installs what is missing.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
deps=$PWD/.deps

# The builds share most of their objects, so they share a cache.
# shellcheck disable=SC2034 # the other scripts use it
cached=("-DCMAKE_CXX_COMPILER_LAUNCHER=env;CCACHE_DIR=$deps/ccache;ccache")

kokkos_of() {
  if [[ $1 == cuda ]]; then echo "$deps/kokkos/cuda-${SPOTWISE_CUDA_ARCH:-HOPPER90}"; else echo "$deps/kokkos/openmp"; fi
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
  if ((EUID != 0)) && [[ -v SPOTWISE_NO_SUDO ]]; then
    echo "Run this, and then try again: sudo apt-get install ${missing[*]}" >&2 && exit 1
  fi
  echo "Installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# need_python NAME REQUIREMENTS makes the virtual environment .deps/NAME.
need_python() {
  local environment=$deps/$1
  cmp -s "$2" "$environment/requirements.txt" && return 0
  need_packages python3 python3-venv
  /usr/bin/python3 -m venv "$environment"
  "$environment/bin/pip" install -q -r "$2"
  cp "$2" "$environment/requirements.txt"
}
