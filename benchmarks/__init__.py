"""netproof beside its peers. Run `python -m benchmarks`."""
