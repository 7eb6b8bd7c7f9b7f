"""Fixtures that several test modules share."""

import pytest
from submitted import Program


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Evaluates expressions under rddfs-submit."""
    with Program(tmp_path_factory.mktemp("run")) as program:
        yield program


@pytest.fixture(scope="module", params=["best", "portable"])
def each_scanner(request, tmp_path_factory):
    """The same, with SIMD and without."""
    with Program(tmp_path_factory.mktemp("scanner"), request.param == "portable") as program:
        yield program
