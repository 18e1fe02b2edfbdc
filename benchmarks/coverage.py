"""Run the study of intervals, tests and the gate."""

if __name__ != "__main__":
    # Beside any benchmark, this file hides the package of the same name, which numba looks for.
    raise ImportError("benchmarks/coverage.py is a script. Import coverage_study instead.")

from coverage_study import main

main()
