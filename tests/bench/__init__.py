"""Measures loopserve beside other servers. docs/benchmarks.md describes the method."""
