"""Plumbing that the mathematics rests on: checks, threads, copies of rows, and digests of code."""
