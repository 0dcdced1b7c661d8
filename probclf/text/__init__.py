"""Turning documents into features, and into labels."""

from probclf.text._classifier.estimator import TextClassifier
from probclf.text._vectorizers.count import CountVectorizer
from probclf.text._vectorizers.tfidf import TfidfVectorizer

__all__ = ["CountVectorizer", "TextClassifier", "TfidfVectorizer"]
