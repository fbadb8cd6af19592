"""Times derive beside the usual tools: `python -m tests.benchmark --help`."""
