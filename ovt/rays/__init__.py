"""Ray casting in numba, shared by the labels and the analytic engine."""
