// All log densities. They have Stan's names and argument order, and every normalising constant.
//
// An outcome outside the support gives -infinity, and an invalid parameter gives NaN.
#pragma once

#include "hastings/math/continuous.hpp"
#include "hastings/math/discrete.hpp"
#include "hastings/math/multivariate.hpp"
#include "hastings/math/tails.hpp"
