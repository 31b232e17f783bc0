"""The gate: the default estimator on fixed cases, beside the fits that were last saved.

Judge a change to refinement on the tuning half, and confirm it once on the held-out half:
`python -m benchmarks.gate --help`.
"""
