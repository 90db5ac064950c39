"""The speed benchmark. Run it from the project's folder: `python -m benchmarks.speed --help`."""
