import itertools
import sys

import pytest

from srmgate.cli import progress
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


@pytest.mark.parametrize("is_terminal", [True, False])
def test_slow_work_shows_a_bar_only_on_a_terminal_and_erases_it(monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setattr(progress, "monotonic", itertools.count().__next__)
    with progress.ProgressBar() as bar:
        bar.show(0.5, "Judging")
    drawn = "\r\x1b[K██████████··········  50%  Judging\r\x1b[K"
    assert capsys.readouterr().err == (drawn if is_terminal else "")
