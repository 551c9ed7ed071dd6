// Everything but MPI.
#pragma once

#include "hastings/math/eigen.hpp"

HASTINGS_BEGIN_QUIET
#include "hastings/compose.hpp"
#include "hastings/diagnostics/convergence.hpp"
#include "hastings/evidence/evidence.hpp"
#include "hastings/math/densities.hpp"
#include "hastings/math/elementary.hpp"
#include "hastings/math/glm.hpp"
#include "hastings/math/normal_quantile.hpp"
#include "hastings/output.hpp"
#include "hastings/pseudo_marginal.hpp"
#include "hastings/sample.hpp"
#include "hastings/tall_data.hpp"
HASTINGS_END_QUIET
