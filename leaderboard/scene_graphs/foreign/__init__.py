"""Readers for the prediction files that other code bases write."""
