"""Loss, gap, net size and time against the resolution of the net."""

from fpca.reporting import Report, curves, script, text

METRICS = {
    "test_loss": "test loss",
    "eigengap/round_1": "eigenvalue gap, round 1",
    "net_size": "members of the last net",
    "fit_seconds": "seconds per fit",
}


@script("net_resolution")
def build(report: Report) -> None:
    finite = report.where(net=["grid", "directions"])
    references = report.where(net=["fitted", "oracle"])
    loss = curves(finite, "test_loss", axes=["net.resolution"])
    report.table("test_loss", "Test loss at each resolution.", loss, columns="net.resolution")
    sizes, said = curves(finite, "net_size", axes=["net.resolution"]), []
    for name, rows in loss.groupby("series", sort=False):
        ends = [one["value"].iloc[[-1, 0]] for one in (rows, sizes[sizes["series"] == name])]
        losses, members = (" to ".join(map(text.number, one)) for one in ends)
        net = rows["settings"].iloc[0]["net"]
        said.append(f"{losses} on the {net} net, whose members go from {members}")
    if said:
        coarse, fine = loss["net.resolution"].agg(["max", "min"])
        report.answer = (
            f"From the resolution {coarse:g} to {fine:g}, the test loss goes from "
            f"{', and from '.join(said)}."
        )

    caption = "A finer net lowers the loss, and pays in size and time. The gap hardly moves."
    panels = report.figure("net_resolution", caption, panels=4, columns=2, aspect=0.5)
    for panel, (metric, label) in zip(panels, METRICS.items(), strict=True):
        medians = curves(finite, metric, axes=["net.resolution"])
        log = "x" if metric.startswith("eigengap") else "xy"
        panel.lines(medians, "net.resolution", log, xlabel="resolution", ylabel=label)
        for dashes, (net, rows) in enumerate(references.groupby("net"), 2):
            for value in curves(rows, metric, axes=["ladder"])["value"]:
                panel.level(value, f"{net} net", dashes)
        panel.ax.invert_xaxis()
        if log == "x":
            panel.ax.set_ylim(0, 1.2 * panel.ax.get_ylim()[1])
