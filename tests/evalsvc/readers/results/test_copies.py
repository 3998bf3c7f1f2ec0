"""The detector of copies, on generated attempts whose origin is known."""

from dataclasses import replace

import numpy as np
import pytest

from evalsvc.contract.result import Result
from evalsvc.readers.results.copies import copies_in, is_sent_again

USAGES = {
    "fine costs": lambda rng, price: {"cost_usd": round(price * rng.lognormal(0, 0.3), 6)},
    "tokens": lambda rng, price: {"metrics": {"input_tokens": 900, "output_tokens": int(rng.integers(100, 9000))}},
    "cents": lambda rng, price: {"cost_usd": round(price * rng.lognormal(0, 0.3), 2) or None},
    "a flat price": lambda rng, price: {"cost_usd": 0.1},
    "a price for each task": lambda rng, price: {"cost_usd": price},
    "short answers": lambda rng, price: {"cost_usd": price, "metrics": {"input_tokens": price, "output_tokens": 1}},
    "nothing": lambda rng, price: {},
}


def fresh(seed, usage, tasks=60, repetitions=3):
    rng, prices = np.random.default_rng(seed), np.random.default_rng(0).lognormal(-2, 0.7, tasks).tolist()
    return [
        Result(f"t{task}", float(rng.random() < task / tasks), **USAGES[usage](rng, prices[task]))
        for task in range(tasks)
        for _ in range(repetitions)
    ]


@pytest.mark.parametrize("usage", USAGES)
def test_fresh_attempts_are_never_taken_for_copies(usage):
    for seed in range(1, 30):
        assert copies_in(fresh(seed, usage)) == []
        assert not is_sent_again(fresh(seed, usage), fresh(0, usage))


@pytest.mark.parametrize("usage", ["fine costs", "tokens"])
@pytest.mark.parametrize("seed", range(10))
def test_copies_are_found_in_any_order_and_under_new_ids(usage, seed):
    rng = np.random.default_rng(seed)
    originals = fresh(seed, usage, tasks=int(rng.integers(3, 200)), repetitions=1)
    copies = [replace(originals[at], id=f"new {at}") for at in rng.permutation(len(originals))]

    assert copies_in([*originals, *copies]) == list(range(len(originals), 2 * len(originals)))
    assert is_sent_again(copies[:3], originals)


def test_equal_scores_alone_are_no_copy():
    results = [Result(f"t{task}", task / 50) for task in range(50)]
    assert (copies_in(results * 2), is_sent_again(results, results)) == ([], False)
