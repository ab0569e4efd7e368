"""Predictions: what the model puts out."""
