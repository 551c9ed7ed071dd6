// Draws as CSV files, and a fit as a page of plots.
#pragma once

#include "hastings/math/eigen.hpp"

HASTINGS_BEGIN_QUIET
#include "hastings/io/html_report.hpp"
#include "hastings/io/stan_csv.hpp"
#include "hastings/io/tidy_csv.hpp"
HASTINGS_END_QUIET
