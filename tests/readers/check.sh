#!/bin/sh
# Usage: check.sh [CONDA_PREFIX]
# Writes CSV files under a decimal-comma locale, reads them with CmdStanPy, ArviZ, pandas and R's
# posterior, and checks that their draws, R-hat and ESS equal ours. Installs the readers if need be.
set -eu
root=$(CDPATH='' cd -- "$(dirname -- "$0")/../.." && pwd)
. "$root/cmake/common.sh"
here=$root/tests/readers
prefix=${1:-$root/build-readers}
eigen=${EIGEN_INCLUDE_DIR:-/usr/include/eigen3}

missing=
have "${CXX:-c++}" || missing="$missing g++"
[ -d "$eigen" ] || missing="$missing libeigen3-dev"
[ -f /usr/share/i18n/locales/de_DE ] || missing="$missing locales"
Rscript -e 'library(posterior)' >/dev/null 2>&1 || missing="$missing r-cran-posterior"
apt_install $missing

if [ ! -x "$prefix/bin/python" ]; then
  if ! have micromamba; then
    echo "hastings: install micromamba, or name a conda environment with CmdStanPy and ArviZ" >&2
    exit 1
  fi
  echo "hastings: installing CmdStanPy and ArviZ from conda-forge into $prefix" >&2
  micromamba create -q -y -p "$prefix" --override-channels -c conda-forge \
    python=3.12 cmdstanpy=1.3 arviz=1.3 pandas >&2
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
localedef -i de_DE -f UTF-8 "$scratch/de_DE.UTF-8"
"${CXX:-c++}" -std=c++20 -O1 -pthread -I"$root/include" -isystem "$eigen" "$here/write.cpp" \
  -o "$scratch/write"
LOCPATH=$scratch "$scratch/write" "$scratch"

export LC_ALL=C.UTF-8
"$prefix/bin/python" "$here/read.py" "$scratch"
Rscript "$here/read.R" "$scratch"
