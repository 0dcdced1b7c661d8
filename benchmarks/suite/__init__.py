"""The workloads, the calls that are timed on them, and their asv benchmarks."""
