"""Does `measure` return the true cosmology, with honest errors?

snpcc    SNPCC with its truth stripped, for each kind of redshift, and rescaled to other cosmologies
mocks    SNANA's mocks of four surveys, against their true distances
closure  many simulated targets whose populations and contaminants are unlike the starting guess
"""

import argparse
import resource
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
from astropy.cosmology import FlatLambdaCDM
from astropy.io import fits

import sncat
from benchmarks.harness import call, data, scratch, snpcc_archive

RULES = ("beams", "binned", "probability:0.5", "probability:0.9")
TRUE_W = -0.8


def result(catalog, selection, parameter="omega_m", **options):
    row = catalog.cosmology(selection=selection, name=f"{selection}_fit", **options).frame()
    return row.set_index("parameter").loc[parameter, ["value", "error"]].to_numpy(float)


def strip_snpcc(catalog, folder, omega_m, objects_kept):
    """Ingest SNPCC as a survey would have it, with its fluxes moved to a cosmology. z_spec is the true z."""
    catalog.ingest(snpcc_archive(), survey="snpcc", name="snpcc")
    with tarfile.open(snpcc_archive()) as archive:
        for member in archive:
            if "/filters/" in member.name and member.isfile():
                (folder / Path(member.name).name).write_bytes(archive.extractfile(member).read())
    objects = catalog.sql(
        "select object_id, ra, dec, mwebv, truth.z as z_spec, 0.0001 as z_spec_err, z_host, z_host_err, "
        "spec_type from objects join truth using (dataset, object_id) "
        f"where dataset = 'snpcc' and {objects_kept} order by object_id"
    )
    curves = catalog.sql(
        "select object_id, mjd, band, flux, flux_err from lightcurves where dataset = 'snpcc' order by all"
    )
    new, old = (FlatLambdaCDM(70, one).luminosity_distance(objects.z_spec).value for one in (omega_m, 0.3))
    factor = curves.object_id.map(pd.Series((old / new) ** 2, objects.object_id))
    curves = curves.assign(flux=curves.flux * factor, flux_err=curves.flux_err * factor).dropna()
    bands = {band: folder / f"DES_{band}.dat" for band in "griz"}
    return curves, objects, {"survey": "snpcc", "zero_point": 27.5, "bandpass": bands}


def snpcc(catalog, folder, asked):
    print("| True Omega_m | Redshifts | " + " | ".join(RULES) + " | CPU-s | Wall s | Peak MB so far |")
    for omega_m in asked.omega_m:
        kept = "try_cast(object_id as integer) % 3 = 0" if asked.third else "true"
        curves, objects, settings = strip_snpcc(catalog, folder, omega_m, kept)
        for redshift in asked.redshift:
            name = f"{redshift}_{omega_m}" + "_third" * asked.third
            hidden = {"spec": [], "host": ["z_spec", "z_spec_err"]}.get(
                redshift, list(objects.filter(like="z_"))
            )
            catalog.ingest(curves, objects=objects.drop(columns=hidden), name=f"data_{name}", **settings)
            options = {"dataset": f"data_{name}", "redshift": redshift}
            cost = call(lambda options=options, name=name: catalog.measure(name=name, **options))
            results = [result(catalog, name)]
            for rule in RULES[1:]:
                catalog.measure(name=f"{name}_{rule}", rule=rule, **options)
                results.append(result(catalog, f"{name}_{rule}"))
            cells = " | ".join(f"{value:.3f} +- {error:.3f}" for value, error in results)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(
                f"| {omega_m} | {redshift} | {cells} | {cost.cpu_seconds:.0f} | {cost.seconds:.0f} "
                f"| {peak:.0f} |",
                flush=True,
            )


def mocks(catalog, folder, asked):
    release = data("pantheonplus")
    kcor = str(release / "2_CALIBRATION/SNANA_kcor/kcor_{}_v6_1.fits").format

    def on_ab(survey):
        """Two of the mocks were made with their survey's curves, and no offsets from AB."""
        table = fits.getdata(kcor(survey), "FilterTrans")
        curves = {name[-1]: folder / f"{survey}_{name[-1]}.dat" for name in table.names[1:]}
        for name in table.names[1:]:
            np.savetxt(curves[name[-1]], np.column_stack([table.field(0), table[name]]))
        return {"mag_system": "ab", "bandpass": curves}

    surveys = {
        "LOWZ": {"kcor": kcor("PS1_CFA_COMBINED"), "exclude_band": "a,f,k,B,G,t"},
        "FOUNDBIG": on_ab("Foundation"),
        "PS1": {"kcor": kcor("PS1")},
        "DES": on_ab("DES_3yr"),
    }
    for name, options in surveys.items():
        catalog.ingest(release / f"6_SIMULATIONS/PHOTOMETRY/SIM{name}REAL_4D_BS20", name=name, **options)
    model = release / "3_SALT2/SALT2_B21trained_withsys/SALT2.MODEL000"
    settings = {"dataset": list(surveys), "salt_model": str(model), "dust": asked.dust}
    cost = call(lambda: catalog.measure(name="mocks", **settings))
    rows = catalog.sql(
        """
        select selected.dataset, selected.z, objects.c, objects.host_step, selected.weight, selected.mu_err,
            selected.mu - truth.mu as error,
            objects.mb + 0.145 * objects.x1 - 3 * objects.c - truth.mu as plain
        from selected
        inner join truth using (dataset, object_id)
        inner join selection_objects as objects
            on objects.run = selected.run
            and objects.object_dataset = selected.dataset
            and objects.object_id = selected.object_id
        where selected.run = 'mocks' and selected.z > 0.02
        """
    )
    rows["error"] -= np.average(rows.error, weights=rows.weight)  # the absolute magnitude is not measured
    print(f"{len(rows):,} supernovae in {cost.cpu_seconds:.0f} CPU-s")
    print(
        f"RMS {rows.error.std():.4f}, uncorrected {rows.plain.std():.4f}, "
        f"pulls {(rows.error / rows.mu_err).std():.2f}"
    )
    print("Omega_m {:.3f} +- {:.3f}".format(*result(catalog, "mocks", z_min=0.02)))
    redshifts = pd.cut(rows.z, [0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 1])
    for bins in (
        rows.dataset,
        redshifts,
        pd.cut(rows.c, [-0.3, -0.12, -0.05, 0, 0.05, 0.12, 0.3]),
        rows.host_step,
    ):
        total = rows.weight.groupby(bins).sum()
        bias = (rows.error * rows.weight).groupby(bins).sum() / total
        print(pd.DataFrame({"bias": bias, "noise": total**-0.5}).round(3).T.to_string())
    last = "(select max(run) from populations where run like 'mocks.tune%')"
    print(
        catalog.sql(f"select parameter, value, error from populations where run = {last} and survey is null")
        .round(3)
        .to_string()
    )


def target_settings(number):
    """Return a population, a selection and contaminants that differ from target to target."""
    uniform = np.random.default_rng(number).uniform
    dusty = {
        "beta": uniform(1.6, 2.6),
        "host_rv": (uniform(2.2, 3.4), 0.9),
        "massive_rv": (uniform(1.4, 2.4), 0.7),
    }
    return (dusty | {"scatter": 0.04} if number % 2 else {"beta": uniform(2.7, 3.4), "mass_step": 0.06}) | {
        "alpha": uniform(0.11, 0.17),
        "colour": (uniform(-0.09, -0.04), uniform(0.035, 0.06)),
        "host_ebv": uniform(0.05, 0.15),
        "x1": (uniform(0, 0.9), uniform(0.9, 1.6), uniform(0.4, 0.8)),
        "selection": (uniform(23.0, 24.0), uniform(0.2, 0.4)),
        "lensing": 0.055,
        "cc_templates": ["analytic", "lookalike", "s11"],
        "cc_rate": (uniform(4e-5, 1.4e-4), 3.6),
        "cc_offset": uniform(-0.5, 0.3),
        "host_z_error": 0.03,
        "host_z_outliers": 0.02,
    }


def measured_target(number, redshift):
    """Return w and its error for one target, in a catalogue of its own."""
    with scratch() as folder:
        catalog = sncat.open(folder / "catalog")
        hidden = {"cosmology": {"w": TRUE_W}, "truth": False, "typed_fraction": 0, "seed": number + 1}
        catalog.simulate(count=2000, name="target", **hidden, **target_settings(number))
        catalog.measure(dataset="target", redshift=redshift, salt_model="hsiao-salt", seed=number, name="m")
        return result(catalog, "m", "w", model="flat-wcdm", fix={"omega_m": 0.3})


def closure(catalog, folder, asked):
    print("| Redshifts | Targets | Error on w | Mean bias / error | Width of pulls | Refused |")
    for redshift in asked.redshift:
        pulls, errors, refused = [], [], 0
        for number in range(asked.first, asked.first + asked.targets):
            try:
                w, error = measured_target(number, redshift)
            except sncat.SncatError as refusal:
                refused += 1
                print(f"target {number}: {refusal}", flush=True)
                continue
            pulls.append((w - TRUE_W) / error)
            errors.append(error)
            print(f"target {number}, {redshift}: w = {w:.3f} +- {error:.3f}", flush=True)
        width = np.std(pulls, ddof=1)
        print(
            f"| {redshift} | {len(pulls)} | {np.mean(errors):.3f} | {np.mean(pulls):+.2f} +- "
            f"{width / len(pulls) ** 0.5:.2f} | {width:.2f} | {refused} |",
            flush=True,
        )


def main():
    checks = {check.__name__: check for check in (snpcc, mocks, closure)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checks", nargs="*", default=list(checks), help=", ".join(checks))
    parser.add_argument("--redshift", nargs="+", default=["spec", "host", "free"])
    parser.add_argument("--omega-m", nargs="+", type=float, default=[0.3, 0.2, 0.45])
    parser.add_argument(
        "--third", action="store_true", help="only the SNPCC objects whose ID is a multiple of 3"
    )
    parser.add_argument("--dust", default="ccm89", help="the mocks' Milky Way law is ccm89")
    parser.add_argument("--targets", type=int, default=50)
    parser.add_argument(
        "--first", type=int, default=100, help="the first target; defaults were chosen below 100"
    )
    parser.add_argument("--catalog", type=Path, help="keep the runs here, to resume or reuse them")
    asked = parser.parse_args()
    with scratch() as folder:
        for name in asked.checks:
            checks[name](sncat.open(asked.catalog or folder / "catalog"), folder, asked)


if __name__ == "__main__":
    main()
