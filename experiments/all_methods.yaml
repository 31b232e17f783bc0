description: >-
  The samples that each method needs as d grows, on the two teachers that defeat correlational
  queries below order 4.
teacher: [fan, parity]
teacher.order: 4
d: [12, 24, 48, 96]
seed: range(5)
samples: search
search.tolerance: 0.2
hydra/launcher: joblib
methods:
  - estimator: filtered_pca
    stop_when: {overlap: 0.8, test_loss: 0.1}
    search.high: 128
    teachers:
      - {teacher: fan, search.low: 3, d: [12, 24, 48, 96, 192]}
      - {teacher: parity, search.low: 16}

  # These yield a subspace. They need no student, since they are judged by their overlap.
  - stop_when: {overlap: 0.8}
    estimator.student: false
    subspaces:
      # Algorithm 1 and the best CSQ method have the most seeds, for sharp exponents.
      - methods:
          - {estimator: filtered_pca, estimator.refine: false, estimator.n_components: "${told:k}"}
          - {estimator: hermite, estimator.order: 4}
        teachers:
          - {teacher: fan, search.low: 12, search.high: 512, seed: range(12), d: [12, 24, 48, 96, 192]}
          - {teacher: parity, search.low: 32, search.high: 2048, seed: range(8)}
      - methods:
          - {estimator: save, estimator.whiten: true}
          - {estimator: leap}
        teachers:
          - {teacher: fan, search.low: 12, search.high: 512}
          - {teacher: parity, search.low: 64, search.high: 2048}
      # These are blind to both teachers at any n, so one large n will do.
      - {estimator: [hermite, phd, sir], d: [12, 96], samples: "${ladder:${d},1024,1024,2}"}

  # These yield a predictor. They are slow, so they stop at d = 48, and most see the fan alone.
  - stop_when: {test_loss: 0.1}
    d: [12, 24, 48]
    predictors:
      - estimator: lbfgs
        search.tolerance: 0.45
        teachers:
          - {teacher: fan, search.low: 8, search.high: 256}
          - {teacher: parity, search.low: 16, search.high: 512}
      - {estimator: adamw, teacher: fan, search.low: 12, search.high: 192}
      - {estimator: rfm, teacher: fan, d: [12, 24], search: {low: 12, high: 96, tolerance: 0.45}}
      - teacher: fan
        search.tolerance: 0.45
        search.high: 16384
        passes:
          - {estimator: reused_sgd, search.low: 256}
          - {estimator: online_sgd, search.low: 512}
      - estimator: kernel
        estimator.landmarks: 1000
        d: [12, 48]
        seed: range(3)
        samples: ${ladder:${d},256,256,2}
