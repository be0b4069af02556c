-- One row per multiclass run, trial and object not trained on: its likeliest class, beside any true one.
-- The true class is the label in the model's own terms, which for a simulation may be finer or coarser.
with by_object as (
    select
        run,
        version,
        dataset,
        trial,
        object_id,
        arg_max(type, (p, type)) as type,
        max(p) as p,
        list(type) as types,
        list(p) as probabilities
    from class_probabilities
    group by run, version, dataset, trial, object_id
),

labelled as (
    select
        by_object.*,
        case
            when list_contains(by_object.types, labels.type) and not labels.is_ia then labels.type
            when list_contains(by_object.types, supernova_class(labels.type, labels.is_ia))
                then supernova_class(labels.type, labels.is_ia)
            else coalesce(labels.type, supernova_class(labels.type, labels.is_ia))
        end as true_type
    from by_object
    inner join history.runs using (run, version)
    inner join history.labels
        on labels.dataset = runs.dataset
        and labels.version = runs.dataset_version
        and labels.object_id = by_object.object_id
)

select
    run,
    version,
    dataset,
    trial,
    object_id,
    type,
    p,
    true_type,
    if(true_type is null, null, coalesce(probabilities[list_position(types, true_type)], 0)) as p_true
from labelled
