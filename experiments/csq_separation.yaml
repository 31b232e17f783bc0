description: >-
  The samples that Filtered PCA and the best CSQ method need to find the subspace as d grows, on the
  fans of order 4, 6 and 8.
teacher: fan
seed: range(9)
samples: search
search.low: 1.5
search.tolerance: 0.2
stop_when: {overlap: 0.8}
hydra/launcher: joblib
methods:
  - estimator: filtered_pca
    estimator.refine: false
    estimator.n_components: ${told:k}
    search.high: 384
    teacher.order: [4, 6, 8]
    d: [6, 12, 24, 48, 96, 192]

  # The rival is told the order. Its tensor has d^order entries, which limits d.
  - estimator: hermite
    estimator.order: ${teacher.order}
    estimator.student: false
    search.high: 6144
    orders:
      - {teacher.order: 4, d: [6, 12, 24, 48, 96, 192]}
      - {teacher.order: 6, d: [6, 9, 12, 18, 24, 36]}
      - {teacher.order: 8, d: [6, 8, 10, 12]}
