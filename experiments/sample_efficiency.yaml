description: >-
  The samples that the default estimator and its strongest rivals need to reach a test loss of
  1e-3, at d = 100 and with neither the link nor k given.
d: 100
hydra/launcher: joblib
methods:
  # Every seed is fitted at every n.
  - estimator: filtered_pca
    seed: range(10)
    teachers:
      - {teacher: abs, samples: [125, 150, 200, 300]}
      - {teacher: shallow, samples: [400, 475, 600, 900]}
      - {teacher: deep, samples: [800, 1500, 2250]}
      - {teacher: fan, teacher.order: 4, samples: [500, 650, 800, 975]}
      - {teacher: fan, teacher.order: 8, samples: [850, 1000, 1200, 1500]}
      - {teacher: fan, teacher.order: 16, samples: [1250, 1600, 2400]}
      - {teacher: parity, samples: [2800, 3500, 5250]}
      - {teacher: hermite, teacher.order: 3, samples: [150, 175, 300, 450]}
      - {teacher: hermite, teacher.order: 4, samples: [175, 200, 300, 450]}
      - {teacher: product, teacher.order: 2, samples: [250, 275, 350, 525]}
      - {teacher: product, teacher.order: 3, samples: [450, 600, 800, 1200]}
      - {teacher: staircase, samples: [375, 425, 800, 1200]}

  # A rival's seed stops at its first success and keeps it, which can only favour the rival.
  - stop_when: {test_loss: 1e-3}
    seed: range(5)
    rivals:
      - estimator: lbfgs
        teachers:
          - {teacher: abs, samples: [150, 200, 300, 400]}
          - {teacher: shallow, samples: [475, 600, 900]}
          - {teacher: deep, samples: [1500, 2250, 4000]}
          - {teacher: fan, teacher.order: [8, 16], samples: [6400]}
          - {teacher: hermite, teacher.order: [3, 4], samples: [1200, 4800]}
          - {teacher: product, teacher.order: 2, samples: [350, 600, 1200, 2400]}
          - {teacher: product, teacher.order: 3, samples: [1200, 4800]}
          - {teacher: staircase, samples: [800, 1600, 4800]}
      # On these polynomials, RFM needs fewer samples than L-BFGS.
      - estimator: rfm
        teachers:
          - {teacher: hermite, teacher.order: [3, 4], samples: [800, 1600, 2400]}
          - {teacher: product, teacher.order: 2, samples: [350, 600, 1200]}
          - {teacher: staircase, samples: [800, 1600, 2400]}
      # On these two, AdamW needs fewer samples than L-BFGS.
      - estimator: adamw
        teachers:
          - {teacher: fan, teacher.order: 4, samples: [3200, 6400, 12800]}
          - {teacher: parity, samples: [12800, 25600]}
