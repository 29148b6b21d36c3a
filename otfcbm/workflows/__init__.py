"""Whole jobs, which join training and evaluation."""
