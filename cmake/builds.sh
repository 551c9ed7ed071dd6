#!/bin/sh
# Usage: builds.sh [NAME...]
# Runs the unit tests in other builds: all of them, or those named. docs/installing.md lists them.
set -eu
root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
. "$root/cmake/common.sh"
builds=${HASTINGS_BUILD_DIR:-$root/build-builds}
newer=$builds/newer

need_clang() { have clang++-14 || apt_install clang-14; }

need_newer_libraries() {
  [ -d "$newer/include/eigen3" ] ||
    micromamba create -q -y -p "$newer" --override-channels -c conda-forge 'eigen=5' 'catch2=3'
}

# check CMAKE_OPTION...
check() {
  HASTINGS_INSTALL_MISSING=1 cmake -S "$root" -B "$builds/$name" --log-level=NOTICE \
    -DHASTINGS_BUILD_EXAMPLES=OFF -DHASTINGS_UNIT_TESTS_ONLY=ON \
    "-DHASTINGS_TEST_FOLDERS=${HASTINGS_TEST_FOLDERS:-}" "$@" &&
    cmake --build "$builds/$name" --parallel "$(job_count)" &&
    ctest --test-dir "$builds/$name" --parallel "$(job_count)" --output-on-failure --no-tests=error
}

[ $# -gt 0 ] || set -- clang-avx2 baseline arm asan tsan
failed=
for name in "$@"; do
  case $name in
    clang-avx2)
      need_clang
      need_newer_libraries
      # That Catch2 needs the newer libstdc++ that comes with it.
      check -DCMAKE_CXX_COMPILER=clang++-14 "-DCMAKE_PREFIX_PATH=$newer" \
        "-DCMAKE_EXE_LINKER_FLAGS=-L$newer/lib -Wl,-rpath,$newer/lib" \
        -DHASTINGS_ARCH=-march=x86-64-v3 || failed="$failed $name"
      ;;
    baseline)
      need_newer_libraries
      check "-DEigen3_DIR=$newer/share/eigen3/cmake" -DHASTINGS_ARCH= || failed="$failed $name"
      ;;
    arm)
      have aarch64-linux-gnu-g++ && have qemu-aarch64 || apt_install g++-aarch64-linux-gnu qemu-user
      check -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DHASTINGS_ARCH= \
        -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCatch2_DIR=/usr/lib/cmake/Catch2 \
        "-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64;-L;/usr/aarch64-linux-gnu" ||
        failed="$failed $name"
      ;;
    asan | tsan)
      need_clang
      dpkg -s libclang-rt-14-dev >/dev/null 2>&1 || apt_install libclang-rt-14-dev
      [ "$name" = asan ] && sanitizers=address,undefined || sanitizers=thread
      check -DCMAKE_CXX_COMPILER=clang++-14 "-DHASTINGS_SANITIZE=$sanitizers" ||
        failed="$failed $name"
      ;;
    *)
      echo "hastings: no build is named '$name'. There are: clang-avx2 baseline arm asan tsan" >&2
      exit 2
      ;;
  esac
done
[ -z "$failed" ] || { echo "hastings: these builds failed:$failed" >&2 && exit 1; }
