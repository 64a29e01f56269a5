"""The parts of refit.py."""
