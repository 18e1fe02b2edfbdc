"""The real engines: a Dask cluster and two gloo processes, all on loopback."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster
from scipy.special import softmax

from calkit import Accumulator, InputError, distributed
from tests.data import calibrated, many_classes
from tests.report.test_accumulator import assert_same, filled

Y, P = calibrated(6000)


def test_a_frame_from_parquet(tmp_path):
    frame = pd.DataFrame(
        {"y": Y, "p": P, "site": np.array(["a", "b"])[np.arange(6000) % 2], "w": 1 + P}
    )
    dd.from_pandas(frame, npartitions=11).to_parquet(tmp_path)
    lazy, frame = (each[each.p.between(0.1, 0.9)] for each in (dd.read_parquet(tmp_path), frame))
    report = distributed.evaluate(lazy.y, lazy.p, by=lazy.site, sample_weight=lazy.w)
    assert_same(report, filled(frame.y, frame.p, by=frame.site, sample_weight=frame.w).report())


def test_arrays_cut_in_different_ways():
    y, z = many_classes(900, 4)
    report = distributed.evaluate(da.from_array(y, 400), da.from_array(z, (70, 3)), input="score")
    assert_same(report, filled(y, z, {"input": "score"}).report())
    assert report.metrics["accuracy"].value == (softmax(z, axis=1).argmax(1) == y).mean()


def test_empty_partitions_and_a_start():
    y, p = (da.from_array(x, 500) for x in (Y, np.sort(P)))
    start = filled(Y[:10], P[:10])
    assert distributed.accumulate(y[p > 0.5], p[p > 0.5], start=start).rows == 10 + (P > 0.5).sum()
    assert start.rows == 10


@pytest.mark.parametrize(
    ("y", "p", "message"),
    [
        (Y, da.from_array(P), "y_true is of type ndarray"),
        (da.from_array(Y[1:]), da.from_array(P), "differ in their rows"),
        (
            da.from_array(Y, 1000),
            da.from_array(np.append(P[1:], 2), 1000),
            "partition 5: y_prob is 2.0 at row 999",
        ),
        (dd.from_array(Y, 1000), dd.from_array(P, 2000), "partitions differ"),
    ],
)
def test_bad_input_names_its_cause(y, p, message):
    with pytest.raises(InputError, match=message):
        distributed.evaluate(y, p)


def die_once(block, marker, block_id=None):
    if block_id == (14,) and not Path(marker).exists():
        Path(marker).touch()
        os._exit(1)
    return block


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_a_worker_that_dies_mid_run_changes_nothing(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **options) as cluster,
        Client(cluster),
    ):
        p = da.from_array(P, 200).map_blocks(die_once, str(tmp_path / "died"), meta=P[:0])
        report = distributed.evaluate(da.from_array(Y, 200), p)
    assert (tmp_path / "died").exists()
    assert_same(report, filled(Y, P).report())


RANK = """
import sys, numpy, torch, calkit
rank = int(sys.argv[1])
torch.distributed.init_process_group("gloo", "file://" + sys.argv[2], world_size=2, rank=rank)
rows, own = torch.from_numpy(numpy.load("rows.npy"))[:, rank::2], calkit.Accumulator()
own.update(*rows)
calkit.distributed.all_reduce(own).save(f"{rank}.json")
assert own.rows == rows.shape[1]
torch.distributed.destroy_process_group()
"""


def test_two_gloo_ranks(tmp_path):
    np.save(tmp_path / "rows.npy", [Y, P])
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}

    def run(rank):
        command = [sys.executable, "-c", RANK, str(rank), str(tmp_path / "store")]
        subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=180)

    list(ThreadPoolExecutor(2).map(run, (0, 1)))
    assert (tmp_path / "0.json").read_text() == (tmp_path / "1.json").read_text()
    assert_same(Accumulator.load(tmp_path / "0.json").report(), filled(Y, P).report())


def test_without_a_process_group_it_copies():
    own = filled(Y, P)
    assert distributed.all_reduce(own) is not own
    assert distributed.all_reduce(own).rows == 6000


def test_class_columns_of_a_wide_parquet_file(tmp_path):
    y, z = many_classes(900, 3)
    frame = pd.DataFrame(softmax(z, axis=1), columns=list("abc")).assign(
        y=y, **dict.fromkeys("defghi", 0)
    )
    dd.from_pandas(frame, npartitions=9).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path)
    p = lazy[list("abc")]
    report = distributed.evaluate(lazy.y, p)
    assert_same(report, filled(y, frame[list("abc")]).report())


def test_columns_after_a_join_are_paired_and_separate_arrays_get_a_warning():
    frame = dd.from_pandas(pd.DataFrame({"id": np.arange(6000), "y": Y, "p": P}), npartitions=4)
    joined = frame[["id", "y"]].merge(frame[["id", "p"]], on="id")
    assert_same(distributed.evaluate(joined.y, joined.p), filled(Y, P).report())
    with pytest.warns(UserWarning, match="shuffle, join or set_index"):
        distributed.evaluate(joined.y.values, joined.p.values)


def test_predictions_that_are_computed_lazily(tmp_path):
    dd.from_pandas(pd.DataFrame({"y": Y, "x": P**2, "unused": 0}), npartitions=6).to_parquet(
        tmp_path
    )
    lazy = dd.read_parquet(tmp_path)
    assert_same(
        distributed.evaluate(lazy.y, lazy.map_partitions(lambda part: part.x**0.5)),
        filled(Y, P).report(),
    )
