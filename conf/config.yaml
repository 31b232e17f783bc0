# Hydra's own settings. The top-level keys and their defaults are in fpca/schema/keys.py, and
# `fpca run --cfg job` prints them.
hydra:
  run:
    dir: ${store:}/logs/${now:%Y-%m-%d_%H-%M-%S}
  sweep:
    dir: ${store:}/logs/${now:%Y-%m-%d_%H-%M-%S}
  job:
    name: fpca
    chdir: false
  job_logging:
    handlers:
      console:
        level: WARNING
    loggers:
      py.warnings:
        handlers: [file]
        propagate: false
