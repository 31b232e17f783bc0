description: >-
  The samples needed to learn the product of two coordinates when the inputs are not Gaussian, when
  the labels are noisy, and when some labels are outliers.
teacher: product
d: 16
seed: range(3)
samples: ${ladder:${d},4,64,2}
stop_when: {test_loss: 0.1}
estimator: [filtered_pca, lbfgs, rfm, save]
hydra/launcher: joblib
departures:  # one at a time
  - {inputs: [gaussian, correlated, power_law, rademacher, uniform, student]}
  - {noise: 0.3, noise_law: [gaussian, laplace, student]}
  - {outliers: [0.02, 0.1]}
