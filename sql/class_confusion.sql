-- One row per multiclass run, true class and likeliest class: the confusion matrix over all trials.
select
    run,
    version,
    dataset,
    true_type,
    type,
    count(*) as n_predictions,
    count(*) / sum(count(*)) over (partition by run, version, dataset, true_type) as share
from class_predictions
where true_type is not null
group by run, version, dataset, true_type, type
