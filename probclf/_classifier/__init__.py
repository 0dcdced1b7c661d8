"""The methods that classifiers share, each written once."""
