# The tables come with scikit-learn and statsmodels, and belong to the authors that those packages
# name. Each run records its table's source in the column `teacher.description`.
description: >-
  The error on held-out rows of each regression table of scikit-learn and statsmodels, beside that
  of five tuned rivals.
teacher: table
samples: all
hydra/launcher: joblib
methods:
  - {estimator: [filtered_pca, ridge, boosting, perceptron]}
  - {estimator: rfm, estimator.landmarks: 500, estimator.whiten: scale}
  - estimator: kernel
    estimator.kernel: rbf
    estimator.bandwidths: [[0.03, 0.125, 0.25, 0.5, 1, 2, 8]]
    estimator.landmarks: 500
    estimator.whiten: scale
tables:
  - seed: range(5)
    teacher.path:
      - sklearn:iris
      - sklearn:linnerud
      - sklearn:wine
      - statsmodels:cancer
      - statsmodels:ccard
      - statsmodels:committee
      - statsmodels:copper
      - statsmodels:cpunish
      - statsmodels:engel
      - statsmodels:grunfeld
      - statsmodels:heart
      - statsmodels:longley
      - statsmodels:nile
      - statsmodels:scotland
      - statsmodels:spector
      - statsmodels:stackloss
      - statsmodels:star98
      - statsmodels:statecrime
      - statsmodels:strikes
      - statsmodels:sunspots
  - seed: range(3)  # these are larger, so their errors vary less
    teacher.path:
      - sklearn:breast_cancer
      - sklearn:diabetes
      - sklearn:digits
      - statsmodels:anes96
      - statsmodels:fair
      - statsmodels:modechoice
      - statsmodels:randhie
