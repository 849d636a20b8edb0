"""Scoring captions."""
