# One hidden layer with Gaussian weights. k = width.
_target_: fpca.teachers.shallow
width: 4
activation: relu  # or tanh, erf, gelu, or a formula in u
