"""Set-up shared by the tests and the docstring examples."""

import matplotlib
import matplotlib.pyplot as plt
import pytest
from hypothesis import settings

matplotlib.use("Agg")

# A first call compiles, so no deadline; the same examples run every time.
settings.register_profile("calkit", deadline=None, derandomize=True, max_examples=100)
settings.load_profile("calkit")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")
