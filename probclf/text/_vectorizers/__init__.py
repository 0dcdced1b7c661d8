"""scikit-learn's vectorizers: their arguments become a reader, and its rows a matrix."""
