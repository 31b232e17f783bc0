"""The families of links. Each is one class that evaluates, differentiates and saves itself.

The feedforward network is `fpca.core.network.Network`, and the kernel is in
`fpca.core.links.kernels`.
"""
