// Sampling and bootstrapping from subsets, where a pass over all rows at each step is too slow.
#pragma once

#include "hastings/math/eigen.hpp"

HASTINGS_BEGIN_QUIET
#include "hastings/bootstrap/bootstrap_metropolis.hpp"
#include "hastings/bootstrap/little_bootstraps.hpp"
#include "hastings/bootstrap/plain_blb.hpp"
#include "hastings/model/rows.hpp"
#include "hastings/sample.hpp"
HASTINGS_END_QUIET
