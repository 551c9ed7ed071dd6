# Shell functions that the set-up scripts share. Sourced, not run.

have() { command -v "$1" >/dev/null 2>&1; }

# apt_install PACKAGE...: fails, saying why, where the packages cannot be had this way.
apt_install() {
  [ $# -gt 0 ] || return 0
  as_root=
  if [ -n "${HASTINGS_NO_APT:-}" ] || ! have apt-get; then
    echo "hastings: not installed, and apt is not in use: $*" >&2
    return 1
  elif [ "$(id -u)" != 0 ]; then
    if ! have sudo; then
      echo "hastings: not root and no sudo, so apt cannot install: $*" >&2
      return 1
    fi
    as_root=sudo
  fi
  echo "hastings: installing with ${as_root:+sudo }apt-get (HASTINGS_NO_APT=1 forbids it): $*" >&2
  # One unreachable source fails the update, though the others may well hold the packages.
  $as_root apt-get update -qq >&2 || true
  $as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "$@" >&2
}

# The number of compilers to run at once: one per core, per 2 GiB of memory, and 16 at most.
job_count() {
  count=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN 2>/dev/null || echo 2)
  fitting=$(awk '/^MemAvailable/ { print int($2 / 2097152) }' /proc/meminfo 2>/dev/null || true)
  for limit in 16 $fitting; do
    [ "$count" -le "$limit" ] || count=$limit
  done
  [ "$count" -ge 1 ] || count=1
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$count}"
}
