-- One row per classifier run and object: its mean held-out p_ia, NULL if every trial trained on it.
with averaged as (
    select
        run,
        version,
        object_id,
        avg(p_ia) as p_ia,
        stddev_samp(p_ia) as p_ia_sd,
        count(*) as n_trials,
        max(age) as age,
        max(flag) as flag
    from predictions
    group by run, version, object_id
),

classifiers as (
    select distinct
        run,
        version
    from trial_scores
)

select
    runs.run,
    runs.version,
    runs.dataset,
    objects.object_id,
    objects.ra,
    objects.dec,
    objects.z_spec,
    objects.z_host,
    objects.z_cmb,
    objects.spec_type,
    averaged.p_ia,
    averaged.p_ia_sd,
    coalesce(averaged.n_trials, 0) as n_trials,
    averaged.age,
    averaged.flag
from classifiers
inner join history.runs using (run, version)
inner join history.objects on objects.dataset = runs.dataset and objects.version = runs.dataset_version
left join averaged
    on averaged.run = runs.run
    and averaged.version = runs.version
    and averaged.object_id = objects.object_id
