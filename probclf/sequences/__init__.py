"""Labelling runs of events, and finding them in an unbroken stream."""

from probclf.sequences._recognizer import Segment, TransactionRecognizer

__all__ = ["Segment", "TransactionRecognizer"]
