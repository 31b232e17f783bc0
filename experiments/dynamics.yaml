description: >-
  How SGD finds the teacher's directions, step by step: the time to escape on Hermite links, what
  reusing samples changes, and a committee and a sum of eight units beside their ODEs.
trace: 16
source: simulated
# SGD as the papers define it: a constant step, and the labels as they are.
estimator.cooling: 0
estimator.standardise: false
hydra/launcher: joblib
questions:
  - estimator: online_sgd
    estimator.batch_size: 1
    estimator.step_exponent: 1
    networks:
      # The soft committee machine of Saad and Solla, with η = 1.5.
      - link: erf(z1/sqrt(2)) + erf(z2/sqrt(2))
        teacher.scaled: false
        d: 10000
        seed: range(10,14)
        samples: [400*d]
        estimator.width: 2
        estimator.activation: erf(u/sqrt(2))
        estimator.bias: false
        estimator.frozen: true
        estimator.start_norms: [1, 1.41421356]
        estimator.step: 1.5

      # Eight units, each 0.65 times as strong as the one before.
      - link: >-
          He2(z1) - 0.65*He2(z2) + 0.65^2*He2(z3) - 0.65^3*He2(z4)
          + 0.65^4*He2(z5) - 0.65^5*He2(z6) + 0.65^6*He2(z7) - 0.65^7*He2(z8)
        d: 4000
        seed: range(10,15)
        samples: [1000*d]
        estimator.width: 16
        estimator.activation: u^2
        estimator.start_norms: [1, 4]
        estimator.step: 0.1

  # One unit on the sphere.
  - seed: range(10,20)
    estimator.width: 1
    estimator.bias: false
    estimator.frozen: true
    estimator.unit_rows: true
    estimator.start_norms: [1, 1]
    units:
      # The setting of Ben Arous, Gheissari and Jagannath. At order q, the step must be as small as
      # d^(−q/2), and never larger than 1/d.
      - estimator: online_sgd
        d: [64, 128, 256, 512, 1024, 2048, 4096]
        estimator.batch_size: 1
        estimator.loss: correlation
        estimator.start_overlap: 2/d
        orders:
          - {link: He1(z1), estimator.activation: u, samples: [10*d], estimator.step: 0.2/d}
          - {link: He2(z1), estimator.activation: He2(u), samples: [120*d], estimator.step: 0.02/d}
          - {link: He3(z1), estimator.activation: He3(u), samples: [4.5*d^2], estimator.step: 0.04/d^1.5}

      # The same unit and the same step, on fresh samples or on reused ones.
      - link: He3(z1)
        estimator.activation: erf
        batches:
          - d: [250, 1000, 4000, 16000]
            estimator.batch_size: 1
            estimator.step: 0.3/d
            methods:
              - {estimator: online_sgd, samples: [240*d]}
              - {estimator: reused_sgd, estimator.repeats: 2, samples: [120*d]}
          - d: [250, 500, 1000, 2000]
            source: stream
            estimator.batch_size: 3*d
            estimator.step: 0.6
            methods:
              - {estimator: online_sgd, samples: [30*d]}
              - {estimator: reused_sgd, estimator.repeats: 10, samples: [3*d]}
