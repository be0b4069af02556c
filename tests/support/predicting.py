"""Altered copies of a simulated survey, for the tests of `predict`."""

BANDPASSES = {band: f"bessell{band.lower()}" for band in "BVRI"}


def curves_of(catalog, *, objects="true", points="true", flux="flux", flux_err="flux_err"):
    """Return the light curves of `other`. The arguments are SQL, in which `age` counts from S/N > 5."""
    return catalog.sql(
        f"""
        with aged as (
            select *, mjd - min(mjd) filter (flux > 5 * flux_err) over (partition by object_id) as age
            from lightcurves inner join objects using (dataset, object_id)
            where dataset = 'other'
        )
        select object_id, mjd, band, {flux} as flux, {flux_err} as flux_err
        from aged
        where ({objects}) and ({points})
        order by all
        """
    )


def copy_of(catalog, name, *, z_host="z_host", append=False, **changes):
    curves = curves_of(catalog, **changes)
    columns = f"object_id, mwebv, {z_host} as z_host, z_host_err"
    objects = catalog.sql(f"select {columns} from objects where dataset = 'other'")
    objects = objects[objects.object_id.isin(curves.object_id)]
    bandpass = {band: BANDPASSES[band] for band in set(curves.band)}
    return catalog.ingest(
        curves, objects=objects, zero_point=27.5, bandpass=bandpass, append=append, name=name
    )
