"""Jobs in helper processes."""

import os
from functools import partial

import psutil
import pytest

from cypher.dates import step_on
from cypher.errors import TxsiftError
from ml.store.processes import in_processes

pytestmark = pytest.mark.slow


def test_results_come_in_order_and_no_helper_outlives_an_error():
    before = set(psutil.Process().children())
    days = in_processes(partial(step_on, window_days=1), ["1970-01-03", "1970-01-02", "soon"], 2)

    assert [next(days), next(days)] == [2, 1]
    with pytest.raises(TxsiftError, match="'soon' is not a step"):
        next(days)
    assert set(psutil.Process().children()) <= before


def test_a_helper_that_dies_gives_a_message():
    with pytest.raises(TxsiftError, match="helper process was killed"):
        list(in_processes(os._exit, [9], 1))
