# One pass of SGD that takes several steps on each batch. Not CSQ.
_target_: fpca.baselines.ReusedSGD
repeats: 4
width: 128
batch_size: 8  # null takes one step on all the samples
step: null  # null tunes it
step_exponent: 0  # a given step is divided by d to this power
cooling: 0.3  # the last share of the pass, over which the step falls to zero; 0 keeps it constant
gradient_noise: 0.0
activation: relu  # or tanh, erf, gelu, or a formula in u
loss: square  # or correlation
weight_decay: 0.0
bias: true
frozen: false  # true leaves the second layer as it starts
unit_rows: false  # true keeps each row of the first layer on the unit sphere
start_norms: [3, 3]  # of the two layers
start_overlap: null  # each unit's squared cosine with the teacher's subspace; null is a random start
subspace: ${told:subspace,${.start_overlap}}  # told only for that start
standardise: true  # false learns the labels as they are
ridge_share: 0  # the share of the samples on which ridge regression then fits the second layer
whiten: tables  # synthetic inputs are left as they are, as in the papers
