import pytest

from srmgate.cli.screen import Screen


@pytest.mark.parametrize(
    ("risk", "threshold", "bar"),
    [
        (0.0, 0.2, "·····│··· 0.00"),
        (0.08, 0.2, "██···│··· 0.08"),
        (0.199, 0.2, "█████│··· 0.20"),
        (0.2, 0.2, "█████│█·· 0.20"),
        (1.0, 0.2, "█████│███ 1.00"),
        (0.2, 0.5, "██···│··· 0.20"),
    ],
)
def test_the_session_bar_passes_its_mark_only_at_the_threshold(risk, threshold, bar):
    assert Screen(80, colour=False).session_bar(risk, threshold) == bar
