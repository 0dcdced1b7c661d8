"""What every estimator shares: parameters, model files, and scikit-learn's protocol."""
