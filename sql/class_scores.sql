-- One row per multiclass run and true class: its scores over all trials, if the likeliest class is taken.
with members as (
    select
        run,
        version,
        dataset,
        true_type as type,
        count(*) as n_true,
        count_if(type = true_type) as n_correct,
        avg(-ln(greatest(p_true, 1e-15))) as log_loss
    from class_predictions
    where true_type is not null
    group by run, version, dataset, true_type
),

chosen as (
    select run, version, type, count(*) as n_selected
    from class_predictions
    where true_type is not null
    group by run, version, type
)

select
    run,
    version,
    dataset,
    type,
    n_true,
    coalesce(chosen.n_selected, 0) as n_selected,
    n_correct / chosen.n_selected as purity,
    n_correct / n_true as completeness,
    2 * n_correct / (n_true + coalesce(chosen.n_selected, 0)) as f1,
    log_loss
from members
left join chosen using (run, version, type)
