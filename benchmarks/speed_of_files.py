"""The part of speed.py that times the command line."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from timing import at_most, peak_gigabytes, race, show

REPORT = """
from calkit.cli._app import app
app(["report", {path!r}], standalone_mode=False)
"""
READ = "from pyarrow import parquet; parquet.read_table({path!r}, columns=['y', 'p'])"


def run(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def command_line(rounds: int) -> None:
    seconds = race({"help": partial(run, "-m", "calkit", "--help")}, rounds)["help"]
    show("calkit --help", seconds, "s", "at most 0.5", seconds <= 0.5)
    with tempfile.TemporaryDirectory() as folder:
        path, rng = str(Path(folder, "log.parquet")), np.random.default_rng(0)
        with parquet.ParquetWriter(path, pa.schema({"y": pa.int64(), "p": pa.float64()})) as file:
            for _ in range(100):
                p = rng.random(1_000_000) ** 4
                file.write_table(pa.table({"y": (rng.random(len(p)) < p).astype(int), "p": p}))
        # Each is a whole process, imports included.
        calls = {
            "calkit report, 1e8 rows": partial(run, "-m", "calkit", "report", path),
            "pyarrow's read": partial(run, "-c", READ.format(path=path)),
        }
        at_most(race(calls, min(rounds, 3)), *calls, 3)
        if sys.platform == "linux":
            peak = peak_gigabytes(REPORT.format(path=path))
            show("its most memory", peak, "GB", "under 1", peak < 1)
