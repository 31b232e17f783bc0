# Real data: a CSV, TSV or Parquet file, or a name such as sklearn:diabetes.
_target_: fpca.tables.table
path: ???
target: null  # the column of labels, which a file must be given
drop: []  # columns to leave out
held_out: 0.2  # the share of the rows that is kept for the test
decimal_comma: false
