"""The phase transition at large d, and the lecture's threshold at large n."""

from fpca.reporting import Report, curves, script, text


@script("large_scale")
def build(report: Report) -> None:
    moments, literal = report.where(estimator="spectral"), report.where(estimator="literal")
    caption = (
        "Left: the transition sharpens onto the prediction as d grows. Middle and right: the "
        "lecture's own threshold learns the fan of order 2, given enough samples."
    )
    left, middle, right = report.figure("large_scale", caption, panels=3, aspect=0.85)
    left.lines(curves(moments, "overlap", axes=["n/d"]), "n/d", log="x")
    finest = moments[moments["d"] == moments["d"].max()]
    left.theory(curves(finest, "predicted_overlap", axes=["n/d"]), "n/d", "predicted")
    middle.lines(curves(literal, "subspace_error"), "n")
    right.lines(curves(literal, "test_loss"), "n")
    for panel, rows in ((left, moments), (middle, literal), (right, literal)):
        panel.title(", ".join(rows["target"].unique()))

    loss = curves(literal, "test_loss")
    report.table("test_loss", "The literal algorithm's loss.", loss, "n")

    errors = finest.assign(error=finest.get("overlap", 0) - finest.get("predicted_overlap", 0))
    if len(miss := curves(errors, "error")) and len(loss):
        last = loss.loc[loss["n"].idxmax()]
        report.answer = (
            f"At d = {miss['d'].max():,}, the median overlap of one moment lies within "
            f"{text.number(miss['value'].abs().max())} of its prediction at every n. At d = "
            f"{last['d']:,}, the lecture's own threshold reaches a test loss of "
            f"{text.number(last['value'])} from {text.number(last['n'])} samples."
        )
