# Usage: Rscript mixsqp.R FOLDER TOL_SVD. It prints "ready" when the clock starts, and leaves the
# seconds and the weights in the folder.
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name) {
  path <- file.path(arguments[1], name)
  readBin(path, "double", file.size(path) / 8)
}
x <- read("x")
means <- read("means")
deviations <- read("deviations")
L <- vapply(seq_along(means), function(j) dnorm(x, means[j], deviations[j]), x)
control <- list(verbose = FALSE, tol.svd = as.numeric(arguments[2]))
# The first call loads its libraries.
invisible(suppressWarnings(mixsqp::mixsqp(L[1:200, 1:8] + 1e-3, control = control)))
invisible(gc())
cat("ready\n")
flush(stdout())
seconds <- system.time(fit <- mixsqp::mixsqp(L, control = control))[["elapsed"]]
writeBin(c(seconds, fit$x), file.path(arguments[1], "result"))
