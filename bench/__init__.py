"""The benchmarks that compare programs, and the plots of all of them."""
