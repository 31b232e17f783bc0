description: >-
  Filtered PCA needs samples in proportion to d on fans of any order, and the CSQ methods need more
  as the order rises.
teacher: fan
hydra/launcher: joblib
parts:
  # Learning curves on the fan of order 4.
  - teacher.order: 4
    d: 30
    seed: range(5)
    samples: [90, 180, 360, 720]
    methods:
      - {estimator: filtered_pca}
      - {estimator: hermite, estimator.order: 2}
      - {estimator: kernel}
      - {estimator: spectral, filter: [identity, square, quantile, lipschitz], seed: 0, samples: [6400]}

  # A small form of the study csq_separation.
  - teacher.order: [4, 6, 8]
    d: [6, 48]
    seed: range(3)
    samples: search
    search: {low: 6, high: 3072, tolerance: 0.45}
    stop_when: {overlap: 0.8}
    methods:
      - {estimator: filtered_pca, estimator.refine: false, estimator.n_components: "${told:k}"}
      - estimator: hermite
        estimator.order: ${teacher.order}
        estimator.student: false
        orders:
          - {teacher.order: 4}
          - {teacher.order: 6, d: [6, 18], search.low: 24}
          - {teacher.order: 8, d: [6, 8], search.low: 96}
