"""What every package shares: the user-error type, atomic writes, JSON reading and graph drawing."""

__version__ = "0.1.0"
