# Your own network, from an .npz or .safetensors file or a PyTorch state dict.
_target_: fpca.teachers.from_file
path: ???
activation: null  # relu, tanh, erf, gelu or a formula in u; null takes the file's own, or else relu
rank: 0.99  # the share of the gradient that U carries, or its dimension, or full
