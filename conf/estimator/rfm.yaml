# The recursive feature machine: kernel ridge regression in a metric learned from its gradients.
_target_: fpca.baselines.RFM
kernels: [laplace, rbf]  # or matern; each is tried with each power
powers: [1.0, 0.5]  # of the gradients' mean outer product
steps: 40
landmarks: 2000  # exact up to twice this n, Nystrom past it
n_components: null  # only for the overlap: null finds k; ${told:k} declares it
whiten: null  # null whitens unless the inputs are isotropic
