#!/usr/bin/env python3
"""Times hastings beside its peers and prints the speed table as Markdown.

Programs run one at a time on one core, in rounds, so that a drift in the machine's speed meets
both sides. Each figure is the median of its rounds. `sh cmake/run.sh bench` builds the programs
and passes its options on to this script.
"""
import argparse
import json
import os
import platform
import re
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from targets import PEERS, WIDE, WORKLOADS

PEERS_DIR = Path(__file__).resolve().parent / "peers"
SLOW = 5  # a peer this many times slower than the best is run only once
RANKS = "ranks/vectorised/64"  # a program of its own, since mpirun has to start it


class RunFailed(Exception):
    """A program could not be started, failed, or gave no figure."""


@dataclass
class Series:
    """What one program gave in each round."""
    values: list = field(default_factory=list)
    with_draws: list = field(default_factory=list)
    megabytes: list = field(default_factory=list)
    error: str = ""

    @property
    def median(self):
        return statistics.median(self.values)


def run(command, core=None):
    """The standard output of the command, run on one core if that is given."""
    single = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    pin = None if core is None else lambda: os.sched_setaffinity(0, {core})
    try:
        done = subprocess.run(command, cwd=PEERS_DIR, env={**os.environ, **single}, text=True,
                              capture_output=True, preexec_fn=pin, check=False)
    except OSError as error:
        raise RunFailed(f"cannot run {Path(command[0]).name}: {error.strerror}") from error
    if done.returncode:
        lines = [line for line in done.stderr.splitlines() if line and line != "Execution halted"]
        raise RunFailed(lines[-1] if lines else f"exit status {done.returncode}")
    return done.stdout


def time_peer(args, peer, workload, chains):
    command = [word.format(build=args.build / "peers", python=args.env / "bin" / "python",
                           workload=workload, chains=chains) for word in PEERS[peer][1].split()]
    found = re.search(rf"^{workload} \S+ \d+ (\S+) \S+$", run(command, args.core), re.MULTILINE)
    if not found:
        raise RunFailed("printed no figure")
    return {"value": float(found[1])}


def time_ranks(args):
    command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n"]
    one, two = (float(run([*command, count, args.program.parent / "ranks"])) for count in "12")
    return {"value": one / two}


def time_ours(args, workload, case):
    if f"{workload}/{case}" == RANKS:
        return time_ranks(args)
    output = run([args.program, f"--benchmark_filter=^{workload}/{case}(/|$)",
                  "--benchmark_format=json"], None if "threads" in workload + case else args.core)
    try:
        result = json.loads(output)["benchmarks"][0]
        if result.get("error_occurred"):
            raise RunFailed(result["error_message"])
        return {**result, "value": result["value"]}
    except (ValueError, LookupError) as error:
        raise RunFailed("gave no counter named value") from error


def record(series, label, timer, *arguments):
    if series.error:
        return
    try:
        counters = timer(*arguments)
        value = counters["value"]
        if not 0 < value < float("inf"):
            raise RunFailed(f"gave the figure {value}")
    except RunFailed as error:
        series.error = str(error)
        print(f"  {label}: {error}", file=sys.stderr)
        return
    series.values.append(value)
    for name, values in (("value_with_draws", series.with_draws), ("megabytes", series.megabytes)):
        if name in counters:
            values.append(counters[name])
    print(f"  {label}: {figure(value)}", file=sys.stderr)


def advantage(workload, one, other):
    """How many times faster the figure `one` is than `other`."""
    return one / other if WORKLOADS[workload].higher_is_better else other / one


def fastest(workload, peers):
    """The name of the best of the peers that ran, or None."""
    ran = [name for name, series in peers.items() if series.values]
    return max(ran, key=lambda name: advantage(workload, peers[name].median, 1), default=None)


def measure(args, workload, chains, cases):
    """A Series for each of our cases and for each peer, all at one chain count."""
    ours = {case: Series() for case in cases}
    peers = {name: Series() for name in args.peers if workload in PEERS[name][0]}
    for _ in range(args.repeats):
        for case, series in ours.items():
            record(series, f"{workload}/{case}", time_ours, args, workload, case)
        for name, series in peers.items():
            if series.values:
                best = peers[fastest(workload, peers)]
                if advantage(workload, best.median, series.median) > SLOW:
                    continue
            label = f"{workload} {name}" + (f" {chains}" if WORKLOADS[workload].same_chains else "")
            record(series, label, time_peer, args, name, workload, chains)
    if (baseline := WORKLOADS[workload].baseline) in ours:
        peers[baseline.split("/")[0]] = ours.pop(baseline)
    return ours, peers


def figure(value):
    return f"{value:,.0f}" if value >= 1000 else f"{value:#.3g}".rstrip(".")


def ratio_of(workload, values, peers):
    """The median of our values against the fastest peer's, or None."""
    best = fastest(workload, peers)
    if values and WORKLOADS[workload].is_ratio:
        return statistics.median(values)
    if values and best:
        return advantage(workload, statistics.median(values), peers[best].median)
    return None


def table_row(workload, case, ours, peers):
    kind, best = WORKLOADS[workload], fastest(workload, peers)
    target = kind.targets.get(case)
    ratio = ratio_of(workload, ours.values, peers)
    with_draws = ratio_of(workload, ours.with_draws, peers)
    is_ceiling = kind.is_ratio and not kind.higher_is_better
    if ratio is None:
        verdict = target and "not measured"
    else:
        verdict = target and ("met" if (ratio <= target) == is_ceiling else "**missed**")
    variant, chains = case.split("/")
    memory = f", {figure(max(ours.megabytes))} MB" if ours.megabytes else ""
    cells = [f"`{workload}`", f"{variant}, {chains} chain{'' if chains == '1' else 's'}",
             ours.values and f"{figure(ours.median)} {kind.unit}{memory}",
             best and f"{best}, {figure(peers[best].median)} {kind.unit}",
             ratio and f"{ratio:.2f}", with_draws and f"{with_draws:.2f}",
             target and f"{'≤ ' * is_ceiling}{target}x", verdict]
    return "| " + " | ".join(cell or "-" for cell in cells) + " |"


def print_wide_table(ratios):
    """One row for each way of calling, and one column for each number of chains."""
    counts = sorted({count for row in ratios.values() for count in row})
    print("\n| Model | Call |" + "".join(f" {count} |" for count in counts))
    print("|---|---|" + "--:|" * len(counts))
    for (workload, variant), row in ratios.items():
        cells = (f" {row[count]:.2f} |" if row.get(count) else " - |" for count in counts)
        print(f"| `{workload}` | {variant} |" + "".join(cells))


def groups(args, workload, available):
    """The workload's cases, by the chain count at which the peers are run for them."""
    found = [name.split("/", 1)[1] for name in available if name.startswith(workload + "/")]
    result = {}
    kind = WORKLOADS[workload]
    for case in dict.fromkeys([*kind.targets, *found]):
        chains = int(case.split("/")[1])
        if (not args.chains or chains in args.chains) and case not in kind.skipped:
            result.setdefault(chains if kind.same_chains else 1, []).append(case)
    return result


def our_benchmarks(program):
    try:
        names = run([program, "--benchmark_list_tests"]).split()
    except RunFailed as error:
        print(f"  {error}", file=sys.stderr)
        return []
    names += [RANKS] * (program.parent / "ranks").exists()
    return [found[0] for name in names if (found := re.match(r"[^/]+/[^/]+/\d+", name))]


def processor():
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return found[1] if found else platform.machine()


def parse_arguments():
    build = PEERS_DIR.parent.parent / "build-bench"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS),
                        metavar="NAME", help="any of: %(choices)s")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS), metavar="NAME",
                        help="any of: %(choices)s; with no name, only hastings runs")
    parser.add_argument("--chains", nargs="+", type=int, metavar="N",
                        help="only the cases with these numbers of chains")
    parser.add_argument("--repeats", type=int, default=5, help="rounds (default: %(default)s)")
    parser.add_argument("--core", type=int, help="the core to run on (default: the last)")
    parser.add_argument("--build", type=Path, default=build, help="the build folder")
    parser.add_argument("--env", type=Path, default=os.environ.get("HASTINGS_PEERS_ENV"),
                        help="the peers' conda environment")
    args = parser.parse_args()
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()
    if args.core is None:
        args.core = max(cores, default=None)
    elif args.core not in cores:
        parser.error(f"--core must be one of {sorted(cores)}")
    args.build = args.build.resolve()
    args.env = (args.env or args.build / "peers-env").resolve()
    args.program = args.build / "bench" / "hastings_bench"
    return args


def main():
    args = parse_arguments()
    available = our_benchmarks(args.program)
    rows, wide, missing, failed = [], {}, {}, []
    for workload in args.workloads:
        for chains, cases in groups(args, workload, available).items():
            present = [case for case in cases if f"{workload}/{case}" in available]
            ours, peers = measure(args, workload, chains, present)
            for case in cases:
                series, variant = ours.get(case, Series()), case.split("/")[0]
                if workload in WIDE:
                    ratio = ratio_of(workload, series.values, peers)
                    wide.setdefault((workload, variant), {})[chains] = ratio
                elif case != WORKLOADS[workload].baseline:
                    rows.append(table_row(workload, case, series, peers))
            missing.update({name: each.error for name, each in peers.items() if each.error})
            failed += [f"{workload}/{case}: {each.error}" for case, each in ours.items()
                       if each.error]

    print("| Workload | Case | hastings | Fastest peer | Ratio | With `fit.draws()` | Target "
          "| Result |", "|---|---|--:|--:|--:|--:|--:|---|", *rows, sep="\n")
    if wide:
        print_wide_table(wide)
    print(f"\n{processor()}, {'not pinned' if args.core is None else 'one core'}, median of "
          f"{args.repeats}.")
    left_out = [name for name, (workloads, _) in PEERS.items()
                if name not in args.peers and set(workloads) & set(args.workloads)]
    if left_out:
        print(f"\nPeers left out by --peers: {', '.join(left_out)}.")
    for name, error in missing.items():
        print(f"\n**Missing peer** {name}: {error}")
    for failure in failed:
        print(f"\n**Failed** {failure}")
    return 1 if failed or not available else 0


if __name__ == "__main__":
    sys.exit(main())
