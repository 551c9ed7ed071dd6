#!/bin/sh
# Usage: check.sh install|fetch|include CMAKE BUILD_DIR EIGEN_INCLUDE_DIR EIGEN_PACKAGE_DIR
# Builds and runs the one-line sampler outside the checkout, in one of the ways that users do.
set -eu
way=$1 cmake=$2 build=$3 eigen=$4 eigen_package=$5
root=$(CDPATH='' cd -- "$(dirname -- "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$root/tests/package/CMakeLists.txt" "$root/tests/package/main.cpp" .
unset CXXFLAGS

build_user() {
  "$cmake" -S . -B build -DCMAKE_BUILD_TYPE= -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
    --no-warn-unused-cli "-DEigen3_DIR=$eigen_package" "-DFETCHCONTENT_SOURCE_DIR_EIGEN=$eigen" "$@"
  if grep -E ' -(W|march|mtune|mcpu|mavx|msse|mfma|O)' build/compile_commands.json; then
    echo "The target imposes a warning, architecture or optimisation flag." >&2
    exit 1
  fi
  "$cmake" --build build
  build/user
}

case $way in
  install)
    "$cmake" --install "$build" --prefix "$scratch/staged"
    mv staged "moved prefix"
    build_user "-DCMAKE_PREFIX_PATH=$scratch/moved prefix"
    ;;
  fetch)
    command -v git >/dev/null || exit 77
    # A repository of the files as they are now, which a tarball has too.
    unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE
    export GIT_CONFIG_GLOBAL=/dev/null
    git init -q repository
    for part in CMakeLists.txt LICENSE bench cmake examples include tests; do
      cp -R "$root/$part" repository
    done
    git -C repository add .
    git -C repository -c user.name=test -c user.email=test@example.invalid commit -qm Snapshot
    git -C repository tag snapshot
    build_user "-DREPOSITORY=file://$scratch/repository"
    ;;
  include)
    # As the docs give it: Eigen is no system header here, so its warnings would show.
    "$CXX" -std=c++20 -O3 -march=native -Wall -Wextra -Werror -pthread -I "$root/include" \
      -I "$eigen" main.cpp -o user
    ./user
    ;;
  *) exit 2 ;;
esac
