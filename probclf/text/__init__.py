"""Turning documents into features, and into labels."""

from probclf.text._count_vectorizer import CountVectorizer
from probclf.text._text_classifier import TextClassifier
from probclf.text._tfidf_vectorizer import TfidfVectorizer

__all__ = ["CountVectorizer", "TextClassifier", "TfidfVectorizer"]
