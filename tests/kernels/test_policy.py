import importlib
import pkgutil
import tracemalloc

import numpy as np
import pytest
from numba.extending import is_jitted

from calkit import _kernels, metrics
from calkit._kernels.threads import map_in_order
from tests.data import calibrated


def test_kernels_call_only_their_own_file():
    owners = []
    for found in pkgutil.iter_modules(_kernels.__path__, "calkit._kernels."):
        module = importlib.import_module(found.name)
        owners += [(found.name, v.__module__) for v in vars(module).values() if is_jitted(v)]
    assert owners
    assert [pair for pair in owners if pair[0] != pair[1]] == []


@pytest.mark.parametrize("function", [metrics.brier, metrics.ece])
@pytest.mark.parametrize(("labels", "scores"), [("i8", "f8"), ("?", "f4")])
def test_single_pass_metrics_allocate_nothing_per_row(function, labels, scores):
    y, p = calibrated(3_000_000)
    y, p = y.astype(labels), p.astype(scores)
    function(y, p)
    tracemalloc.start()
    function(y, p)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(y) / 20


def test_an_error_on_any_thread_reaches_the_caller():
    def fail_on_some(item):
        np.sort(np.arange(10_000))
        return 1 / (item % 7)

    with pytest.raises(ZeroDivisionError):
        map_in_order(fail_on_some, range(1, 50))
