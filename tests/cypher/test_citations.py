from hypothesis import given
from hypothesis import strategies as st

from cypher.citations import joined, separated


@given(st.lists(st.text("ab; ", min_size=1)))
def test_reasons_come_apart_as_they_were_joined(reasons):
    assert separated(joined(reasons)) == reasons
