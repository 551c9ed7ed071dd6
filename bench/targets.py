"""What compare.py times: the workloads, their targets, and the peers that run them."""
from dataclasses import dataclass, field


@dataclass
class Workload:
    unit: str
    # The least ratio of each case, by VARIANT/CHAINS. Other cases are timed without a target.
    targets: dict = field(default_factory=dict)
    # One of our own cases that stands in for a peer.
    baseline: str = ""
    # Whether peers run at each case's number of chains. Otherwise each chooses its own.
    same_chains: bool = False
    # The figure is itself the ratio.
    is_ratio: bool = False
    higher_is_better: bool = False
    # Cases that take too long for a default run.
    skipped: tuple = ()


WALKS = ("normal1", "ar10", "iid100")
FIXED_STEP = (*WALKS, "pima")
ANSWERS = ("pima-ess", "schools-ess")
ESTIMATED = ("re", "sv")
STRETCH = ("stretch-ar10", "stretch-pima")
WIDE = ("well1", "ring3", "lattice30", "lattice1000", "scales20", "survival300", "survival3000",
        "counts300", "counts3000", "large-counts300", "linear300")

WORKLOADS = {
    **dict.fromkeys(WALKS, Workload("ns", {"vectorised/16": 4, "vectorised/256": 4,
                                           "vectorised/1": 2, "plain/1": 2, "plain/16": 2,
                                           "plain/256": 2}, same_chains=True)),
    "pima": Workload("ns", {"glm/16": 2, "rows/16": 1}, same_chains=True),
    **dict.fromkeys(ANSWERS, Workload("ESS/s", {"default/16": 10, "fixed-draws/16": 10},
                                      higher_is_better=True)),
    "diagnostics": Workload("s", {"separate/4": 5}),
    "threads": Workload("x", {"vectorised/64": 1.8, "plain/16": 1.8}, is_ratio=True,
                        higher_is_better=True),
    "ranks": Workload("x", {"vectorised/64": 1.8}, is_ratio=True, higher_is_better=True),
    "re": Workload("µs", {"vectorised/1": 4}),
    "sv": Workload("µs", {"vectorised/1": 3}),
    **{f"{name}-{size}": Workload("µs") for name in ESTIMATED for size in ("10T", "10N")},
    "bridge": Workload("s", {"normal/1": 20, "model-to-answer/16": 1}),
    "tall-1e6": Workload("s", baseline="exact/16"),
    "tall-1e7": Workload("s", {"bootstrap/16": 50, "bags/16": 10}, baseline="exact-estimated/16",
                         skipped=("exact/16",)),
    "tall-1e8": Workload("s"),
    "composed": Workload("x", dict.fromkeys(("cycle/16", "mixture/16", "blocks/16"), 1.1),
                         is_ratio=True),
    "stretch-ar10": Workload("ns", {"vectorised/16": 20}),
    "stretch-pima": Workload("ns", {"glm/16": 3}),
    **dict.fromkeys(("own-step", "gibbs", "gibbs1", "delayed", "stretch"),
                    Workload("ns", baseline="hand-loop/1")),
    **dict.fromkeys(("jobs", "growth"), Workload("s")),
    "progress": Workload("x", {"callback/16": 1.01}, is_ratio=True),
    "csv": Workload("ns", {"stan/4": 3, "tidy/4": 3}, baseline="fprintf/4"),
    **dict.fromkeys(WIDE, Workload("ns", same_chains=True)),
}

PER_STEP = FIXED_STEP + ESTIMATED

# name: (workloads, command)
PEERS = {
    "textbook": (PER_STEP, "{build}/textbook {workload} {chains}"),
    "tuned-cpp": (PER_STEP, "{build}/tuned {workload} {chains}"),
    "hand-loop": (WIDE, "{build}/wide {workload} {chains}"),
    "numba": (PER_STEP, "{python} numba_peer.py {workload} {chains}"),
    "jax-numpy": (PER_STEP, "env NOISE=numpy {python} jax_peer.py {workload} {chains}"),
    "jax-threefry": (PER_STEP, "env NOISE=threefry2x32 {python} jax_peer.py {workload} {chains}"),
    "numpy": (ESTIMATED, "{python} numpy_peer.py {workload}"),
    "emcee": (FIXED_STEP + ANSWERS + STRETCH, "{python} emcee_peer.py {workload} {chains}"),
    "numpyro": (ANSWERS, "{python} numpyro_peer.py {workload}"),
    "cmdstan": (ANSWERS, "env STAN_BUILD={build} {python} stan_peer.py {workload}"),
    "arviz": (("diagnostics",), "{python} arviz_peer.py {workload}"),
    "metrop": (FIXED_STEP, "Rscript r_peer.R {workload} {chains} metrop"),
    "MCMCpack": ((*FIXED_STEP, "pima-ess"), "Rscript r_peer.R {workload} {chains} MCMCpack"),
    "posterior": (("diagnostics",), "Rscript r_peer.R {workload}"),
    "bridgesampling": (("bridge",), "Rscript r_peer.R {workload}"),
}
