description: >-
  The samples that each method needs on links that are not ReLU networks, at d = 16.
d: 16
seed: range(3)
samples: ${ladder:${d},2,64,2}
stop_when: {overlap: 0.8, test_loss: 0.1}
hydra/launcher: joblib
teachers:
  - {teacher: [hermite, product, staircase, sign_product, door]}
  - {teacher: committee, teacher.activation: tanh}
methods:
  - {estimator: [filtered_pca, lbfgs, spectral, save, sir, leap, phd, kernel, rfm, online_sgd]}
  - {estimator: hermite, estimator.order: 3}  # phd covers order 2
  - {estimator: adamw, seed: 0}  # by far the slowest
