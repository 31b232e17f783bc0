# Any link, as a formula in z1, z2, … The key `link` chooses this option.
_target_: fpca.teachers.formula
link: z1*z2
scaled: true  # false leaves the link's own scale
