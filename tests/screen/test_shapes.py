import numpy as np
import pytest

from nodkey.screen import shapes


@pytest.mark.parametrize("band", [1, 7, 50])
def test_working_in_bands_changes_no_edge(monkeypatch, band):
    def found():
        edges = shapes._Edges.of(after)
        return [*edges.flat, *edges.upright, shapes._new_lines(before, after)]

    chance = np.random.default_rng(band)
    before, after = (np.kron(chance.integers(0, 256, (17, 9)), np.ones((9, 23))).astype(np.uint8) for _ in range(2))
    monkeypatch.setattr(shapes, "_BAND", 1000)
    whole = found()
    monkeypatch.setattr(shapes, "_BAND", band)
    assert whole[-1].any() and all(map(np.array_equal, whole, found()))
