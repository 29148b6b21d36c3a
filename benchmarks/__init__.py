"""Timings of every interface, beside a plain build timed in the same run."""
