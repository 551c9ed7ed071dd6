// Every way to build a kernel: proposals, cycles, mixtures, blocks, ensembles and tempering.
#pragma once

#include "hastings/math/eigen.hpp"

HASTINGS_BEGIN_QUIET
#include "hastings/invariance.hpp"
#include "hastings/model/relabel.hpp"
#include "hastings/proposals/custom.hpp"
#include "hastings/proposals/steps.hpp"
#include "hastings/proposals/variates.hpp"
#include "hastings/run/population_methods.hpp"
#include "hastings/sample.hpp"
HASTINGS_END_QUIET
