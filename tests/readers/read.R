# Usage: Rscript read.R FOLDER. Reads the tidy files that write.cpp wrote with posterior.
folder <- commandArgs(trailingOnly = TRUE)[1]
plain <- c("mu", "tau", "b[1]", "b[2]", "b[3]")
runs <- list(plain = plain, thinned = plain, odd = plain, cold = plain,
             names = c("<b>&\"", "log.s", "a, b\n#c", "lp___2", "chain", "\u03c3"))

for (run in names(runs)) {
  path <- function(ending) file.path(folder, paste0(run, "-", ending))
  draws <- posterior::as_draws_df(read.csv(path("tidy.csv"), check.names = FALSE))
  stopifnot(identical(posterior::variables(draws), c("lp__", runs[[run]])))

  values <- as.vector(posterior::as_draws_array(draws)[, , -1])
  written <- readBin(path("draws.bin"), "double", file.size(path("draws.bin")) / 8)
  # R's parser rounds twice, which now and then moves the last bit.
  stopifnot(length(values) == length(written), abs(values - written) <= 2^-52 * abs(written))

  expected <- read.csv(path("expected.csv"))
  found <- posterior::summarise_draws(draws, rhat = posterior::rhat, ess_bulk = posterior::ess_bulk,
                                      ess_tail = posterior::ess_tail)
  worst <- max(abs(sapply(found[-1, names(expected)], as.numeric) / as.matrix(expected) - 1))
  cat(sprintf("%s: R misreads the last bit of %d in %d numbers; posterior differs by %.0e\n",
              run, sum(values != written), length(values), worst))
  stopifnot(worst < 1e-9)
}
