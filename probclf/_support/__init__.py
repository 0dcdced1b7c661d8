"""What every layer may use: errors, the limit on memory, and the stored form of objects."""
