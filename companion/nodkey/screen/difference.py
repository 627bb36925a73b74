"""Where two captures differ by more than compression and noise can explain.

JPEG rounds each frequency of each 8x8 tile to a step that its header states. Two captures of one picture therefore
differ, frequency by frequency, by at most half of each one's step, plus noise. What goes beyond that is a change.
The tolerance thus follows the device, and is tight for the low frequencies, where even a decimal point shows.

What the device loses cannot be seen: a shift of under 8 levels of brightness, or a few pixels of colour alone.
"""

from dataclasses import dataclass, replace
from typing import Self
from weakref import WeakValueDictionary

import cv2
import numpy as np
from numpy.typing import NDArray

from nodkey.core.actions import Box, Point
from nodkey.core.jpeg_header import read_header
from nodkey.screen import images, shapes
from nodkey.screen.images import Pixels, Rectangle

TILE = 8
CELL = 4  # Colour is compared in cells of this many pixels a side.
MAX_BOXES = 8
MAX_LINE_HEIGHT = 80  # Of large text on a dense screen.
SOLID_SHARE = 0.75  # Of its box, what a solid shape fills.
Tiles = NDArray[np.bool_]  # One flag for each tile of a picture.
Levels = NDArray[np.float32]

# Noise is the standard deviation, in levels, of the difference between two captures of one pixel.
MIN_NOISE = 2.5
MAX_NOISE = 10.0
_CLIPPED_SHARE = 0.6  # Of normal noise, what is left when one side of it is cut off.
_SAMPLE_STEP = 5  # Noise is measured in one of this many rows and columns of tiles.
_LOW = 3  # The frequencies each way that count as low.
_TILES_AT_ONCE = 2048  # Each tile takes over a kilobyte of scratch.
# JPEG's cosine transform, as a matrix for each direction.
_ACROSS = cv2.dct(np.eye(TILE, dtype=np.float32), flags=cv2.DCT_ROWS).astype(np.float32)
_DOWN = _ACROSS.T.copy()


@dataclass(frozen=True, eq=False)
class Picture:
    """A frame decoded for comparison, padded to whole tiles."""

    width: int
    height: int
    luma: Pixels
    cells: Pixels  # Y, Cr and Cb.
    luma_steps: Levels
    chroma_steps: Levels

    @classmethod
    def of(cls, jpeg: bytes) -> "Picture":
        """The picture is shared for as long as anybody holds it, so it must never be written to."""
        return _DECODED.get(jpeg) or _DECODED.setdefault(jpeg, cls._decode(jpeg))

    @classmethod
    def _decode(cls, jpeg: bytes) -> Self:
        header = read_header(jpeg)
        # These two decodes together cost less than one decode in colour, and the first is luma exactly as it was coded.
        luma = images.decode(jpeg, cv2.IMREAD_GRAYSCALE)
        cells = cv2.cvtColor(images.quartered(jpeg), cv2.COLOR_BGR2YCrCb)
        luma_steps, chroma_steps = (header.steps[n].astype(np.float32) for n in (0, -1))
        cells = _padded(np.asarray(cells, np.uint8), TILE // CELL)
        return cls(header.width, header.height, _padded(luma, TILE), cells, luma_steps, chroma_steps)

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    def tiles_of(self, *boxes: Rectangle) -> Tiles:
        """The tiles that the boxes touch."""
        tiles = np.zeros((self.luma.shape[0] // TILE, self.luma.shape[1] // TILE), np.bool_)
        for box in boxes:
            if (inside := images.clip(box, *self.size)).area:
                tiles[scaled(inside, TILE)] = True
        return tiles

    def part(self, box: Box) -> Self:
        """The picture within a box that lies on tile borders."""
        luma = self.luma[images.area(box)].copy()
        cells = self.cells[scaled(box, CELL)].copy()
        inside = images.clip(box, *self.size)
        return replace(self, width=inside.width, height=inside.height, luma=luma, cells=cells)

    def updated(self, other: Self, tiles: Tiles) -> Self:
        """A copy with these tiles taken from the other picture."""
        luma = self.luma.copy()
        cells = self.cells.copy()
        box = box_of(tiles)
        mask = pixels_of(tiles[scaled(box, TILE)])
        np.copyto(luma[images.area(box)], other.luma[images.area(box)], where=mask)
        np.copyto(cells[scaled(box, CELL)], other.cells[scaled(box, CELL)], where=mask[::CELL, ::CELL, np.newaxis])
        steps = np.maximum(self.luma_steps, other.luma_steps), np.maximum(self.chroma_steps, other.chroma_steps)
        return replace(self, luma=luma, cells=cells, luma_steps=steps[0], chroma_steps=steps[1])


_DECODED: WeakValueDictionary[bytes, Picture] = WeakValueDictionary()


def luma_of(jpeg: bytes) -> Pixels:
    """The brightness alone, with no padding. It may be a Picture's, so it must never be written to."""
    held = _DECODED.get(jpeg)
    return held.luma[: held.height, : held.width] if held else images.decode(jpeg, cv2.IMREAD_GRAYSCALE)


def scaled(box: Box, side: int) -> tuple[slice, slice]:
    """The box as an index into an array that has one entry for each square of this side."""
    return slice(box.y // side, -(-(box.y + box.height) // side)), slice(box.x // side, -(-(box.x + box.width) // side))


def changed(a: Picture, b: Picture, noise: float, skip: Tiles | None = None) -> Tiles:
    """The tiles in which two pictures of one size differ, outside `skip`."""
    luma = peaks(cv2.absdiff(a.luma, b.luma), TILE) > int(3 * noise)  # Only these are worth a closer look.
    colour = _colour_changed(a, b, noise)
    if skip is not None:
        luma &= ~skip
        colour &= ~grown(skip)  # Colour is coded in squares of up to two tiles.
    rows, columns = np.nonzero(luma)
    for start in range(0, len(rows), _TILES_AT_ONCE):
        some = rows[start : start + _TILES_AT_ONCE], columns[start : start + _TILES_AT_ONCE]
        luma[some] = _excess(a, b, *some, noise) > 1
    return luma | colour


def _excess(a: Picture, b: Picture, rows: NDArray[np.intp], columns: NDArray[np.intp], noise: float) -> Levels:
    """For each of these tiles, the difference that rounding leaves unexplained, as a multiple of the tile's noise."""
    first = _tiles(a, rows, columns)
    second = _tiles(b, rows, columns)
    spectra = np.abs(_spectra(first, second)).reshape(-1, TILE * TILE)
    bounds = (a.luma_steps + b.luma_steps).ravel() / 2 + 2 * noise
    bounds[0] += TILE  # Decoding rounds to whole levels, and in a flat tile every pixel rounds the same way.
    explained = np.minimum(spectra, bounds)
    # The decoder clips the ringing around black and white text. That adds noise in step with the tile's own rounding.
    ringing = _clipped(first) * _length(explained) / TILE
    # An encoder fills a tile that juts out of the picture by repeating the last line, noise and all.
    jutting = (rows == a.height // TILE) | (columns == a.width // TILE)
    return np.asarray(_length(spectra - explained) / (np.where(jutting, 12, 4) * noise + ringing), np.float32)


def _colour_changed(a: Picture, b: Picture, noise: float) -> Tiles:
    _, red, blue = cv2.split(cv2.absdiff(a.cells, b.cells))
    shift = cv2.max(red, blue)
    steps = (a.chroma_steps + b.chroma_steps) / 2
    # Flat colour is off by the rounding of the lowest frequencies at most. Near an edge the coarse steps of the higher
    # ones come in, but they cannot be off by more than a share of the edge's own contrast.
    flat = 3 + noise + float(steps[:2, :2].sum()) / 16
    tiles = peaks(shift, TILE // CELL) > flat
    if tiles.any():
        box = box_of(grown(tiles, 2))
        near = scaled(box, CELL)
        contrast = cv2.min(_contrast(a.cells[near]), _contrast(b.cells[near]))
        edge = cv2.threshold(contrast // 5 * 3, 0.75 * float(steps.mean()), 0, cv2.THRESH_TRUNC)[1]
        tiles[scaled(box, TILE)] = peaks(cv2.subtract(shift[near], edge), TILE // CELL) > flat
    return tiles


def _contrast(cells: Pixels) -> cv2.typing.MatLike:
    luma, red, blue = cv2.split(cv2.morphologyEx(cells, cv2.MORPH_GRADIENT, np.ones((9, 9), np.uint8)))
    return cv2.max(cv2.max(red, blue), luma // 4)


def noise_between(a: Picture, b: Picture, skip: Tiles | None = None) -> float:
    """Estimate the capture device's noise from a sample of the tiles that are plain in both pictures."""
    sample = ~(a.tiles_of() if skip is None else skip)[::_SAMPLE_STEP, ::_SAMPLE_STEP]
    rows, columns = (index * _SAMPLE_STEP for index in np.nonzero(sample))
    first = _tiles(a, rows, columns)
    second = _tiles(b, rows, columns)
    plain = np.maximum(np.ptp(first, axis=(1, 2)), np.ptp(second, axis=(1, 2))) < 4 * MAX_NOISE
    # Only the low frequencies outlive compression. The first of them is the colour.
    low = _spectra(first[plain], second[plain])[:, :_LOW, :_LOW].reshape(-1, _LOW * _LOW)[:, 1:]
    noise = _length(low) / np.sqrt(low.shape[1]) / np.where(_clipped(first[plain]), _CLIPPED_SHARE, 1)
    return float(np.clip(np.median(noise), MIN_NOISE, MAX_NOISE)) if len(noise) else MIN_NOISE


def strongest(shift: cv2.typing.MatLike) -> NDArray[np.bool_]:
    """The pixels that changed, without the fringe that compression gives them."""
    return np.asarray(shift > shift.max() // 3)


def caret_between(a: Picture, b: Picture, region: Box) -> Box | None:
    """The bar, block or underscore by which the pictures differ in the region, if they differ by nothing else."""
    strong = strongest(cv2.absdiff(a.luma[images.area(region)], b.luma[images.area(region)]))
    x, y, width, height = shapes.bounds(strong)
    upright = TILE <= height <= MAX_LINE_HEIGHT and width <= 0.7 * height
    underscore = height <= 4 and 2 * height < width <= 32
    solid = strong.sum() >= SOLID_SHARE * width * height
    return Box(region.x + x, region.y + y, width, height) if solid and (upright or underscore) else None


def is_scroll_bar(a: Picture, b: Picture, region: Box) -> bool:
    """Whether the pictures differ there by a thin bar that is higher than any letter. Such a bar fades by itself."""
    if region.width > 2 * TILE or region.height <= MAX_LINE_HEIGHT:
        return False
    shift = np.subtract(a.luma[images.area(region)], b.luma[images.area(region)], dtype=np.int16)[TILE:-TILE]
    return bool(np.abs(shift - np.median(shift, axis=0)).max() < shapes.INK)  # It is the same all the way down.


def is_the_pointer(a: Picture, b: Picture, region: Box, tip: Point) -> bool:
    """Whether the pictures differ there only by a pointer at this point, which a program may hide, show or reshape."""
    strong = strongest(cv2.absdiff(a.luma[images.area(region)], b.luma[images.area(region)]))
    shape = images.placed(region, shapes.bounds(strong))
    is_higher_than_a_letter = a.height / 50 < shape.height <= MAX_LINE_HEIGHT / 2 * max(a.height / 1080, 1)
    return is_higher_than_a_letter and shape.width < shape.height and images.widened(shape, 2).contains(tip)


def only_caret(a: Picture, b: Picture, tiles: Tiles) -> bool:
    """Whether these changed tiles could be one caret in its other phase."""
    found = regions(tiles)
    return len(found) == 1 and caret_between(a, b, found[0]) is not None


def alike(a: Picture, b: Picture, noise: float | None = None) -> bool:
    """Whether the pictures differ by a caret at most."""
    if a.size != b.size:
        return False
    tiles = changed(a, b, noise or noise_between(a, b))
    return not tiles.any() or only_caret(a, b, tiles)


def grown(tiles: Tiles, by: int = 1) -> Tiles:
    return cv2.dilate(tiles.view(np.uint8), np.ones((2 * by + 1, 2 * by + 1), np.uint8)) > 0


def regions(tiles: Tiles, reach: int = 0) -> list[Box]:
    """A box around each group of tiles that touch, or would if each grew by `reach`."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(grown(tiles, reach).view(np.uint8))
    boxes = []
    for label in range(1, count):
        left, top, width, height = stats[label, :4].tolist()
        near = images.area((left, top, width, height))
        x, y, width, height = cv2.boundingRect((tiles[near] & (labels[near] == label)).view(np.uint8))
        boxes.append(Box((left + x) * TILE, (top + y) * TILE, width * TILE, height * TILE))
    return boxes


def box_of(tiles: Tiles) -> Box:
    """The smallest box around the tiles."""
    return Box(*(TILE * side for side in shapes.bounds(tiles)))


def pixels_of(tiles: Tiles) -> NDArray[np.bool_]:
    return np.repeat(np.repeat(tiles, TILE, axis=0), TILE, axis=1)


def few_boxes(tiles: Tiles, size: tuple[int, int]) -> tuple[Box, ...]:
    """Boxes that cover the tiles, merged until there are few enough to show."""
    reach = 2
    while len(boxes := regions(tiles, reach)) > MAX_BOXES:
        reach *= 2
    return tuple(images.clip(box, *size) for box in boxes)


def _tiles(picture: Picture, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Pixels:
    lines = picture.luma.view(np.uint64)  # One line of a tile, moved as one number.
    return lines.reshape(-1, TILE, lines.shape[1])[rows, :, columns].view(np.uint8).reshape(-1, TILE, TILE)


def _spectra(first: Pixels, second: Pixels) -> Levels:
    return _DOWN @ np.subtract(first, second, dtype=np.float32) @ _ACROSS


def _clipped(tiles: Pixels) -> Tiles:
    """Which of the tiles reach black or white, or come as near as clipped noise does."""
    return np.asarray((tiles + np.uint8(4) < 8).reshape(-1, TILE * TILE).any(axis=1))


def _length(vectors: Levels) -> Levels:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))


def peaks(plane: cv2.typing.MatLike, side: int) -> Pixels:
    """The largest value in each square. NumPy is quick at this only across whole rows."""
    rows = plane.reshape(-1, side, plane.shape[1]).max(axis=1)
    return np.asarray(cv2.transpose(rows).reshape(-1, side, len(rows)).max(axis=1).T, np.uint8, order="C")


def _padded(plane: Pixels, side: int) -> Pixels:
    down, across = -plane.shape[0] % side, -plane.shape[1] % side
    return np.asarray(cv2.copyMakeBorder(plane, 0, down, 0, across, cv2.BORDER_REPLICATE)) if down or across else plane
