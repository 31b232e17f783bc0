# Orthonormal units with alternating signs. k = width.
_target_: fpca.teachers.committee
width: 4
activation: relu  # or tanh, erf, gelu, or a formula in u
