"""The build of the site: the manual's pages, and a reference that is generated from the code."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
"""The repository."""
