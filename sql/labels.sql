-- One row per object: the type and redshift that models learn from and are scored against.
-- They are the truth in a simulation, and otherwise come from spectra. NULL is unlabelled.
select
    objects.dataset,
    objects.version,
    objects.object_id,
    coalesce(truth.type, objects.spec_type) as type,
    coalesce(truth.is_ia, objects.spec_is_ia) as is_ia,
    coalesce(truth.z, objects.z_spec) as z,
    case
        when truth.is_ia then 'Ia'
        when not truth.is_ia then coalesce(nullif(truth.type, 'Ia'), 'other')
        else supernova_class(objects.spec_type, objects.spec_is_ia)
    end as class
from objects
left join history.truth using (dataset, version, object_id)
