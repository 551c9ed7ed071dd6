"""Usage: read.py FOLDER. Reads what write.cpp wrote with CmdStanPy, ArviZ and pandas."""
import sys
from pathlib import Path

import arviz
import cmdstanpy
import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

PLAIN = (["mu", "tau", "b"], ["mu", "tau", "b[1]", "b[2]", "b[3]"])
# The run "odd" is left to R: at odd lengths ArviZ departs from posterior, which we follow.
# run: (the variables in Stan CSV, the columns in tidy CSV)
RUNS = {
    "plain": PLAIN, "thinned": PLAIN, "cold": PLAIN,
    "names": (["_b_", "log_s", "a__b__c", "lp_", "chain_2", "σ"],
              ['<b>&"', "log.s", "a, b\n#c", "lp___2", "chain", "σ"]),
}

folder = Path(sys.argv[1])
for run, (variables, columns) in RUNS.items():
    expected = pd.read_csv(folder / f"{run}-expected.csv")
    draws = np.fromfile(folder / f"{run}-draws.bin").reshape(len(columns), -1).T

    files = sorted(folder.glob(f"{run}-stan_*.csv"), key=lambda path: (len(path.name), path))
    posterior = arviz.from_cmdstanpy(cmdstanpy.from_csv(list(map(str, files)))).posterior
    assert list(posterior.data_vars) == variables, list(posterior.data_vars)
    assert_array_equal(
        np.hstack([posterior[name].values.reshape(len(draws), -1) for name in variables]), draws)
    # ArviZ's tails are those of its credible interval unless it is told otherwise.
    found = {"rhat": arviz.rhat(posterior), "ess_bulk": arviz.ess(posterior, method="bulk"),
             "ess_tail": arviz.ess(posterior, method="tail", prob=(0.05, 0.95))}
    worst = 0
    for measure, values in found.items():
        flat = np.hstack([values[name].values for name in variables])
        assert_allclose(flat, expected[measure], rtol=1e-9, err_msg=f"{run}: {measure}")
        worst = max(worst, np.abs(flat / expected[measure] - 1).max())

    tidy = pd.read_csv(folder / f"{run}-tidy.csv", float_precision="round_trip")
    assert list(tidy) == [".chain", ".iteration", "lp__", *columns], list(tidy)
    assert_array_equal(tidy.sort_values([".chain", ".iteration"])[columns], draws)
    print(f"{run}: CmdStanPy and pandas read every bit; ArviZ differs by {worst:.0e}")
