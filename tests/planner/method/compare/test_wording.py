import pytest

from evalsvc.contract.wording import dollars, p_value, points


@pytest.mark.parametrize(
    ("score", "text"),
    [
        (0.059, "+5.9 points"),
        (-0.1, "−10 points"),
        (0.01, "+1 point"),
        (-0.00048, "−0.05 points"),
        (-1e-17, "0 points"),
    ],
)
def test_points_never_round_a_difference_away(score, text):
    assert points(score, "+") == text


def test_small_figures_never_read_as_zero():
    assert [p_value(p) for p in (0.0078, 0.00024, 1e-11)] == ["p = 0.008", "p = 0.00024", "p < 0.00001"]
    assert [dollars(amount) for amount in (1234.5, 0.0012)] == ["$1,234.50", "$0.0012"]
