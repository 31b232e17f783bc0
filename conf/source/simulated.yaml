# The exact law of a filtered moment, or of a run of SGD, without the rows.
_target_: fpca.data.Simulated
