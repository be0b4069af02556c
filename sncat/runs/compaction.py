"""Which small files to merge, so that a data set has few files however many nights made it.

Only the new version has the merged file. Earlier versions keep their own, so no history changes.
"""

from collections.abc import Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")

MANY_FILES = 10  # so many small files of like size are worth merging


def groups_to_merge(
    items: Sequence[Item], sizes: Sequence[float], large: float, *, eagerly: bool = False
) -> Iterator[Sequence[Item]]:
    """Yield all the items in order, in groups that are each to become one file. Most groups are of one.

    An item that is `large` stays alone, and no group is more than twice that. Small ones merge once there are
    many of them, once they would make a large one, or `eagerly`. Each is then well under the size of its
    group, so a row is rewritten a number of times that grows only as the logarithm of the number of nights.
    """
    groups: list[tuple[int, float]] = []  # the first item of each, and its size
    for at, size in enumerate(sizes):
        groups.append((at, size))
        while (count := _last_to_merge(groups, large, eagerly)) > 1:
            groups[-count:] = [(groups[-count][0], sum(size for _, size in groups[-count:]))]
    starts = [start for start, _ in groups]
    for start, end in zip(starts, [*starts[1:], len(items)], strict=False):
        yield items[start:end]


def _last_to_merge(groups: Sequence[tuple[int, float]], large: float, eagerly: bool) -> int:
    """Return how many of the last groups to merge into one."""
    total, largest, best = 0.0, 0.0, 1
    for count, (_, size) in enumerate(reversed(groups), 1):
        total, largest = total + size, max(largest, size)
        if largest >= large or total > 2 * large:
            break
        are_many = count >= MANY_FILES and largest <= total / 4
        if are_many or ((eagerly or total >= large) and largest <= total * 3 / 4):
            best = count
    return best
