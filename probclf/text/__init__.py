"""Turning documents into features."""

from probclf.text._count_vectorizer import CountVectorizer

__all__ = ["CountVectorizer"]
