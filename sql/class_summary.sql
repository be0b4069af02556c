-- One row per multiclass run: its scores over all trials and true classes.
select
    run,
    version,
    dataset,
    count(*) as n_classes,
    sum(n_true * completeness) / sum(n_true) as accuracy,
    avg(f1) as macro_f1,
    sum(n_true * class_scores.log_loss) / sum(n_true) as log_loss,
    avg(class_scores.log_loss) as balanced_log_loss
from class_scores
group by run, version, dataset
