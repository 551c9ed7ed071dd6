#!/bin/sh
# Usage: peers.sh BUILD_DIR CONDA_PREFIX EIGEN_INCLUDE_DIR
# Installs and builds what it can of the peers. bench/compare.py names those that are left missing.
set -u
root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
. "$root/cmake/common.sh"
peers=$root/bench/peers build=$1 prefix=$2 eigen=$3 arch=${HASTINGS_ARCH--march=native}
mkdir -p "$build"

if [ ! -x "$prefix/bin/python" ] && have micromamba; then
  echo "hastings: installing the Python peers and CmdStan from conda-forge into $prefix" >&2
  micromamba create -q -y -p "$prefix" -f "$peers/environment.yml" >&2
fi

r_packages=
for package in mcmc MCMCpack posterior bridgesampling; do
  Rscript -e "quit(status = !nzchar(system.file(package = '$package')))" >/dev/null 2>&1 ||
    r_packages="$r_packages r-cran-$(echo "$package" | tr '[:upper:]' '[:lower:]')"
done
apt_install $r_packages

# compile NAME SOURCE FLAG...
compile() {
  program=$build/$1 source=$peers/$2
  shift 2
  [ -x "$program" ] && [ -z "$(find "$root/bench" -name '*.?pp' -newer "$program")" ] && return
  rm -f "$program"
  "${CXX:-c++}" -std=c++20 -O3 $arch -DNDEBUG -w -isystem "$eigen" "$@" "$source" -o "$program"
}

compile textbook textbook.cpp
if [ -f "$prefix/include/boost/random/xoshiro.hpp" ]; then
  wide=
  [ "$(uname -m)" != x86_64 ] || wide=-mprefer-vector-width=512
  compile tuned textbook.cpp -DTUNED -ffast-math $wide -isystem "$prefix/include"
  compile wide wide.cpp -DTUNED -ffast-math $wide -isystem "$prefix/include"
fi

if [ ! -x "$build/schools" ] && [ -x "$prefix/bin/python" ] && have micromamba; then
  echo "hastings: building the Stan models, which takes a few minutes (see $build/stan.log)" >&2
  # CmdStan's makefiles cannot take spaces in a path, so the models are built elsewhere.
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  micromamba run -p "$prefix" sh "$peers/build_stan.sh" "$scratch" >"$build/stan.log" 2>&1 &&
    cp "$scratch/pima" "$scratch/schools" "$build"
fi
exit 0
