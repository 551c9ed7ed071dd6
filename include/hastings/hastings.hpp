// Everything but MPI.
#pragma once

#include "hastings/diagnostics/convergence.hpp"
#include "hastings/evidence/evidence.hpp"
#include "hastings/math/densities.hpp"
#include "hastings/math/elementary.hpp"
#include "hastings/math/glm.hpp"
#include "hastings/math/normal_quantile.hpp"
#include "hastings/sample.hpp"
