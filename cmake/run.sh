#!/bin/sh
# Sets up, builds and runs one part of the project. docs/installing.md has the details.
set -eu
root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
. "$root/cmake/common.sh"

usage() {
  cat >&2 <<'END'
usage: sh cmake/run.sh example [NAME]         run examples/NAME.cpp (pima by default)
       sh cmake/run.sh test [CTEST_OPTIONS]   run the tests
       sh cmake/run.sh bench [OPTIONS]        compare speed with the peers (--help lists options)
       sh cmake/run.sh studies [NAME] [ARGS]  run the long statistical studies, or one of them
       sh cmake/run.sh builds [NAME...]       run the tests on other compilers and processors
END
  exit 2
}

# need_tools [PACKAGE...]: installs what a build lacks, and these packages with it.
need_tools() {
  [ -n "${CXX:-}" ] || have c++ || have g++ || have clang++ || set -- "$@" g++
  have cmake || set -- "$@" cmake
  have ninja || have make || set -- "$@" make
  [ "$mpi" = OFF ] || have mpicxx || set -- "$@" libopenmpi-dev openmpi-bin
  apt_install "$@" || {
    echo "hastings: please install these, then run the command again: $*" >&2
    exit 1
  }
}

# configure CMAKE_OPTION...: every part is off unless an option turns it on.
configure() {
  if [ ! -f "$build/CMakeCache.txt" ] && [ -z "${CMAKE_GENERATOR:-}" ] && have ninja; then
    set -- "$@" -G Ninja
  fi
  reference=${HASTINGS_REFERENCE_DIR:-}
  HASTINGS_INSTALL_MISSING=1 cmake -S "$root" -B "$build" --log-level=NOTICE \
    -DHASTINGS_BUILD_TESTS=OFF -DHASTINGS_BUILD_EXAMPLES=OFF -DHASTINGS_BUILD_STUDIES=OFF \
    -DHASTINGS_BUILD_BENCHMARKS=OFF -DHASTINGS_WERROR=OFF "-DHASTINGS_REFERENCE_DIR=$reference" \
    "-DHASTINGS_MPI=$mpi" "-DHASTINGS_ARCH=${HASTINGS_ARCH--march=native}" \
    "-DHASTINGS_OPTIMISE=${HASTINGS_OPTIMISE:--O3}" "$@" >&2
}

compile() { cmake --build "$build" --parallel "$(job_count)" "$@" >&2; }

[ $# -gt 0 ] || usage
part=$1
mpi=${HASTINGS_MPI:-OFF}
shift
build=${HASTINGS_BUILD_DIR:-$root/build-$part}
case $build in /*) ;; *) build=$PWD/$build ;; esac

case $part in
  example)
    name=${1:-pima}
    [ $# -eq 0 ] || shift
    if [ ! -f "$root/examples/$name.cpp" ]; then
      echo "hastings: no example is named '$name'. There are:" \
        $(ls "$root/examples" | sed -n 's/\.cpp$//p') >&2
      exit 2
    fi
    need_tools
    configure -DHASTINGS_BUILD_EXAMPLES=ON
    compile --target "example_$name"
    "$build/examples/$name" "$@"
    ;;
  test)
    need_tools
    HASTINGS_OPTIMISE=${HASTINGS_OPTIMISE:--O2}
    configure -DHASTINGS_BUILD_TESTS=ON -DHASTINGS_BUILD_EXAMPLES=ON \
      "-DHASTINGS_WERROR=${HASTINGS_WERROR:-ON}"
    compile
    ctest --test-dir "$build" --parallel "$(job_count)" --output-on-failure --no-tests=error \
      --timeout 900 "$@"
    ;;
  bench)
    case " $* " in *" --help "* | *" -h "*) exec python3 "$root/bench/compare.py" --help ;; esac
    mpi=${HASTINGS_MPI:-ON}
    need_tools $(have python3 || echo python3)
    configure -DHASTINGS_BUILD_BENCHMARKS=ON
    compile
    prefix=${HASTINGS_PEERS_ENV:-$build/peers-env}
    sh "$root/cmake/peers.sh" "$build/peers" "$prefix" "$(cat "$build/bench/eigen_dir.txt")"
    python3 "$root/bench/compare.py" --build "$build" --env "$prefix" "$@"
    ;;
  studies)
    need_tools
    configure -DHASTINGS_BUILD_STUDIES=ON
    if [ -f "$root/tests/studies/${1:-}.cpp" ]; then
      names=$1
      shift
    else
      names=$(ls "$root/tests/studies" | sed -n '/_test\.cpp$/d; s/\.cpp$//p')
    fi
    status=0
    for name in $names; do
      compile --target "study_$name"
      "$build/tests/studies/$name" "$@" || status=1
    done
    exit $status
    ;;
  builds)
    need_tools
    sh "$root/cmake/builds.sh" "$@"
    ;;
  *) usage ;;
esac
