"""The peak memory of `predict`, with the fits that it runs, on a small simulated survey and on a large one.

python -m benchmarks.predict_memory [default|xgb [SMALL LARGE]]. A million objects need 4 GB of disk.
"""

import sys

from benchmarks.harness import command, scratch

SIZES, TARGET = (100_000, 1_000_000), 1.3
TRAINING = {
    "default": ["classify --dataset training --salt-model hsiao-salt --host-z --train all --name model"],
    "xgb": [
        "fit salt --dataset training --model hsiao-salt --redshift host --name salt",
        "classify --features salt --method xgb --host-z --train all --name model",
    ],
}


def main(method="default", *sizes):
    peaks = []
    with scratch() as folder:
        command(folder, "simulate", "--count=2000", "--name=training")
        for words in TRAINING[method]:
            command(folder, *words.split())
        for seed, count in enumerate(map(int, sizes or SIZES), start=1):
            command(folder, "simulate", f"--count={count}", f"--seed={seed}", f"--name=sim{seed}")
            cost = command(folder, "predict", "--using=model", f"--dataset=sim{seed}", f"--name=p{seed}")
            print(
                f"| {method} | {count:,} | {cost.cpu_seconds:,.0f} s | {cost.peak_mb:,.0f} MB |", flush=True
            )
            peaks.append(cost.peak_mb)
    ratio = peaks[-1] / peaks[0]
    print(f"Larger over smaller: {ratio:.2f}; {TARGET}, {'met' if ratio <= TARGET else 'MISSED'}")


if __name__ == "__main__":
    main(*sys.argv[1:])
