"""The benchmarks' page and its plots, from the results of one run."""
