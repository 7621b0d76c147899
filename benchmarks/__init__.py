"""The figures of docs/performance.md and the README. Run `python -m benchmarks --help`."""
