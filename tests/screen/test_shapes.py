import numpy as np
import pytest

from nodkey.screen import shapes


@pytest.mark.parametrize("band", [1, 7, 50])
def test_working_in_bands_changes_no_edge(monkeypatch, band):
    def found():
        edges = shapes._Edges.of(np.subtract(after, before, dtype=np.int16))
        return [*edges.flat, *edges.upright]

    chance = np.random.default_rng(band)
    before, after = (np.kron(chance.integers(0, 256, (17, 9)), np.ones((9, 23))).astype(np.uint8) for _ in range(2))
    monkeypatch.setattr(shapes, "_BAND", 1000)
    whole = found()
    monkeypatch.setattr(shapes, "_BAND", band)
    assert whole[0].any() and all(map(np.array_equal, whole, found()))


@pytest.mark.parametrize("seed", range(5))
def test_the_rectangles_of_a_plane_are_those_that_are_new_against_black(seed):
    chance = np.random.default_rng(seed)
    luma = np.full((300, 500), 230, np.uint8)
    for x, y, width, height in chance.integers((0, 0, 80, 50), (400, 240, 250, 150), (4, 4)):
        luma[y : y + height, x : x + width] = chance.integers(40, 200)
    found = shapes.rectangles(luma, (64, 44))
    assert found and found == [*shapes.new_rectangles(np.zeros_like(luma), luma, (64, 44))]
