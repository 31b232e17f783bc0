# Several hidden layers with Gaussian weights. k = the first width.
_target_: fpca.teachers.deep
widths: [4, 6, 4]
activation: relu  # or tanh, erf, gelu, or a formula in u
