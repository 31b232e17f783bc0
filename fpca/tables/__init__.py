"""Tables of real data, read as people save them and turned into tasks."""

from fpca.tables.loading import table

__all__ = ["table"]
