"""Which objects a summary's scores were computed on."""

from typing import Literal

from sncat.runs.output import Output

# For a column of `labels`: its name where it comes from a simulation's truth, and from a spectrum.
LABELS = {
    "is_ia": ("a simulated type", "a spectroscopic type"),
    "z": ("a simulated redshift", "a spectroscopic redshift"),
}


def report_scored_on(
    output: Output, label: Literal["is_ia", "z"], *, scored: int, predicted: int, trials: int = 1
) -> None:
    """Report how many of the predicted objects have the label, and its source. The counts sum over trials.

    Objects with spectra are usually a survey's brightest, so a score on them flatters the rest.
    """
    counts = output.query(
        f"""
        select
            (select count({label}) from truth where dataset = $dataset) as simulated,
            (select count({label}) from labels where dataset = $dataset) as known
        """,
        {"dataset": output.pending.dataset.name},
    ).to_pylist()[0]
    is_present = counts["simulated"] > 0, counts["known"] > counts["simulated"]
    source = " or ".join(name for name, present in zip(LABELS[label], is_present, strict=True) if present)
    some, every = (f"{round(count / trials):,}" for count in (scored, predicted))
    objects = "objects" if trials == 1 else "objects per trial"
    if scored == predicted:
        output.report(scored_on=f"all {every} predicted {objects} (each has {source})")
    else:
        output.report(scored_on=f"only the {some} of {every} predicted {objects} that have {source}")
