"""The target's screen: capture, the guard that compares two looks at it, and OCR."""

from nodkey.screen.guard import Baseline, Comparison

__all__ = ["Baseline", "Comparison"]
