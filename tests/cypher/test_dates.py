from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cypher.dates import first_day, step_on
from cypher.errors import TxsiftError

SPELLINGS = ["%Y-%m-%d", "%Y/%-m/%-d", "%Y%m%d", "%-d %B %Y", "%b %d, %Y", "%Y-%m-%d 09:30"]


@given(st.dates(date(2009, 1, 3), date(2100, 1, 1)), st.sampled_from(SPELLINGS), st.integers(1, 60))
def test_a_date_falls_in_its_step_however_it_is_spelt(day, spelling, window):
    step = step_on(day.strftime(spelling), window)

    assert first_day(step, window) <= day < first_day(step + 1, window)


def test_a_day_past_the_twelfth_settles_the_order():
    assert step_on("25/05/2024", 1) == step_on("05/25/2024", 1) == step_on("2024-05-25", 1)


@pytest.mark.parametrize("text", ["01/05/2024", "May 2024", "1 May", "2024-02-30", "soon", ""])
def test_a_date_in_doubt_is_refused(text):
    with pytest.raises(TxsiftError, match="like 2024-05-01"):
        step_on(text, 14)
