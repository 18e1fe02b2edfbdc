"""Reproduce the Cal-Net paper's tables and figures, and add the comparisons that it lacks.

Finished runs are kept in the output folder, so the command resumes where it stopped.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
from paper_figures import draw_all
from paper_runs import SETS, plan, run_all
from paper_tables import tables


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one split, smaller synthetic sets")
    parser.add_argument(
        "--sets",
        choices=SETS,
        nargs="+",
        default=SETS,
        metavar="NAME",
        help=", ".join(SETS).replace("%", "%%"),
    )
    parser.add_argument("--output", type=Path, default=Path("build/paper"))
    arguments = parser.parse_args()
    folder = arguments.output / "quick" if arguments.quick else arguments.output
    results = run_all(list(plan(arguments.sets, arguments.quick)), folder, arguments.quick)
    text = "\n\n".join(tables(results))
    print(text)
    (folder / "tables.md").write_text(text + "\n", encoding="utf-8")
    plt.switch_backend("Agg")
    draw_all(results, folder)
    print(f"\nThe tables and figures are in {folder}.")


if __name__ == "__main__":
    main()
