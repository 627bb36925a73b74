"""RapidOCR, set up for screens: text is upright and already at a readable size. Only the OCR process imports this."""

import os
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads this as it loads. Without it, it calls its maker.

import cv2
import numpy as np
from rapidocr import RapidOCR

from nodkey.core.actions import Box
from nodkey.core.words import Word
from nodkey.screen import images
from nodkey.screen.images import Pixels

THREADS = 2 if cv2.getNumberOfCPUs() > 2 else 1
_GRID = 32  # The detector stretches any input to a multiple of this.


# The recogniser takes three quarters of a new page's time, but its cheaper forms cost too much. Those that save a fifth
# or more, by 8-bit convolutions or by squeezing each line, read a fifth of all lines otherwise.
class Engine:
    def __init__(self) -> None:
        self._ocr: Any = RapidOCR(  # RapidOCR's annotations do not describe what it returns.
            params={
                "Global.log_level": "error",
                "Global.use_cls": False,
                "Global.return_word_box": True,
                "Global.use_preprocess_img": False,
                "Global.use_vertical_padding": False,
                "Det.box_thresh": 0.3,  # At its own 0.5, it drops a whole line that the pointer touches.
                "Det.limit_type": "max",
                "Det.limit_side_len": 16_384,
                "Rec.rec_img_shape": [3, 48, 96],  # The width to which a short line is padded.
                "EngineConfig.onnxruntime.intra_op_num_threads": THREADS,
            }
        )
        # The models load on first use.
        blank = np.zeros((_GRID, _GRID, 3), np.uint8)
        whole = Box(0, 0, _GRID, _GRID)
        self.find_lines(blank, whole)
        self.read_line(blank, whole)

    def read_line(self, pixels: Pixels, box: Box) -> Word:
        """Read a box that holds one line of text."""
        found = self._ocr.recognize_txt([pixels[images.area(box)]])
        layout = found.word_results[0]
        columns = (column for word in layout.word_cols for column in word)
        centres = tuple(box.x + round((column + 0.5) * box.width / layout.line_txt_len) for column in columns)
        text = found.txts[0].strip()
        start = found.txts[0].index(text)
        return Word(text, box, float(found.scores[0]), centres, tuple(layout.confs[start : start + len(text)]))

    def find_lines(self, pixels: Pixels, band: Box) -> list[Box]:
        padding = -band.height % _GRID, -band.width % _GRID
        padded = cv2.copyMakeBorder(pixels[images.area(band)], 0, padding[0], 0, padding[1], cv2.BORDER_REPLICATE)
        found = self._ocr(padded, use_det=True, use_rec=False)
        outlines = () if found.boxes is None else found.boxes
        lines = (images.clip(Box(*cv2.boundingRect(np.asarray(each, np.int32))), *band[2:]) for each in outlines)
        return [images.placed(band, line) for line in lines if line.area]
