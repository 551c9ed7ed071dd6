// Sampling with a likelihood that can only be estimated.
#pragma once

#include "hastings/math/eigen.hpp"

HASTINGS_BEGIN_QUIET
#include "hastings/estimators/abc.hpp"
#include "hastings/estimators/importance_sampler.hpp"
#include "hastings/estimators/particle_filter.hpp"
#include "hastings/math/inverse_cdf.hpp"
#include "hastings/run/pseudo_marginal_method.hpp"
#include "hastings/sample.hpp"
HASTINGS_END_QUIET
