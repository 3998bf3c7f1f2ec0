import json
import random

import pytest

from evalsvc.limits import Limits
from evalsvc.readers.tables import records as module
from evalsvc.readers.tables.records import WINDOW, Omitted, records
from evalsvc.readers.tables.text import Text
from evalsvc.refusal import Refusal

BULK = "x" * (3 * WINDOW)


def read(text, piece=1 << 16, limits=None):
    chunks = (text[at : at + piece] for at in range(0, len(text), piece))
    return [(r.under, r.row, r.fields) for r in records(Text("file", chunks, is_json=True), limits or Limits())]


def refusal(text, **options):
    with pytest.raises(Refusal) as caught:
        read(text, **options)
    return caught.value


def random_value(rng, depth=0):
    kind = rng.randrange(7 if depth < 4 else 4)
    if kind < 2:
        return rng.choice([None, True, -12, 0.5, 1e-7, 123456789])
    if kind < 4:
        return "".join(rng.choices('ab"\\[]{},:\né😀', k=rng.choice([0, 3, 90])))
    children = [random_value(rng, depth + 1) for _ in range(rng.randrange(5))]
    return children if kind == 4 else {f'k"{at}': child for at, child in enumerate(children)}


def agrees(kept, whole):
    """Equal, but for parts that are too large for the test's window."""
    if kept is Omitted:
        return len(json.dumps(whole, indent=1)) > 40
    if isinstance(kept, dict):
        return kept.keys() == whole.keys() and all(agrees(kept[key], whole[key]) for key in kept)
    return kept == whole


@pytest.mark.parametrize("seed", range(30))
def test_any_window_and_chunking_agrees_with_the_standard_decoder(seed, monkeypatch):
    monkeypatch.setattr(module, "WINDOW", 100)
    rng = random.Random(seed)
    rows = [{"before": at, "bulk": random_value(rng), "after": -at} for at in range(12)]
    lines = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    for text in (json.dumps(rows), json.dumps({"rows": rows}, separators=(" ,", " : ")), lines):
        found = [fields for _, row, fields in read(text, piece=rng.randint(1, 300)) if row]
        assert len(found) == len(rows)
        assert all(map(agrees, found, rows))
        if text is not lines:
            assert refusal(text[: rng.randrange(1, len(text))]).code == "malformed_file"


@pytest.mark.parametrize("padding", ["", BULK], ids=["small", "large"])
def test_an_envelope_follows_its_rows(padding):
    *rows, envelope = read(json.dumps({"a": 1, "rows": [{"b": 2}, 5], "padding": padding, "z": 3}))
    assert rows == [("rows", 1, {"b": 2}), ("rows", 2, {})]
    assert envelope == (None, None, {"a": 1, "padding": Omitted if padding else "", "z": 3})


def test_a_line_that_has_a_list_is_no_envelope():
    assert read('{"data": [{}]}\n{"a": 1}\n') == [(None, 1, {"data": [{}]}), (None, 2, {"a": 1})]


def test_small_values_survive_bulky_neighbours():
    usage = {**{f"log{at}": "x" * (WINDOW - 9) for at in range(9)}, "ids": [1] * WINDOW, "cost": 2}
    [(_, _, fields)] = read(json.dumps([{"usage": usage}]))
    assert fields["usage"]["cost"] == 2
    assert fields["usage"]["ids"] is Omitted


@pytest.mark.parametrize("padding", ["", BULK], ids=["small", "large"])
@pytest.mark.parametrize("opener", ["[", '{"a":'])
def test_deep_nesting_is_refused(opener, padding):
    refused = refusal(f'{{"a": ["{padding}", ' + opener * 100_000)
    assert (refused.status, refused.facts["limit"]) == (413, "json_depth")


def test_an_endless_string_is_refused_at_the_limit():
    def chunks():
        yield '{"a": "'
        yield from ["x" * 100_000] * 45
        pytest.fail("read far past the limit")

    with pytest.raises(Refusal, match="one JSON value of file"):
        list(records(Text("file", chunks(), is_json=True), Limits(json_bytes=2_000_000)))


def test_a_syntax_error_names_its_line_and_quotes_nothing():
    refused = refusal('{"a": 1}\n' * 150_000 + '{"a": secret}\n{"a": 1}\n')
    assert refused.facts["line"] == 150_001
    assert "secret" not in refused.detail
