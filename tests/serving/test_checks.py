import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logitd.serving.checks import split_flat_json, split_json

CELLS = st.sampled_from([1, None, "a", "[", "]", "[]", '"rows":[', [], [1], {}])
ROWS = st.lists(st.dictionaries(st.sampled_from(["x", "rows", "["]), CELLS), max_size=2)
MEMBERS = st.tuples(st.sampled_from(["rows", "X", "model", "]"]), CELLS | ROWS)
LONG = "a" * 5_000


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(MEMBERS, max_size=3))
def test_finding_the_rows_by_their_brackets_agrees_with_a_scan(members):
    texts = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in [*members, ("long", LONG)]]
    body = f"{{{', '.join(texts)}}}".encode()
    assert split_flat_json(body) == split_json(body)


@pytest.mark.parametrize("later", ['"rows": 1', '"rows": null', '"X": {}'])
def test_a_later_table_member_is_not_overlooked(later):
    body = f'{{"rows": [{{"x": "{LONG}"}}], {later}}}'.encode()
    assert split_flat_json(body) == split_json(body)
