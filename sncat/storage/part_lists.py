"""How the registry lists a result's parts.

A night's version of a data set has nearly all the parts of the night before, so whole lists would make the
registry quadratic. A result has rows in `parts` only for what it adds. The rest of its list is `spans` of the
list of its `base`. Once a chain of bases has more rows than two whole lists, a list is written whole again:
the registry then grows with the parts that are written, and reading a list takes time in proportion to it.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from sncat.storage import metadata as db
from sncat.storage.records import Part

MOST_KEYS = 500  # beyond this, reading every list is quicker than naming them
LONGEST_CHAIN = 2  # in whole lists

# One statement, so that it sees the registry at one moment.
LISTS = """
    with recursive needed (key) as (
        select key from results where {wanted}
        union
        select base from needed inner join results on results.key = needed.key where base is not null
    )
    select results.key, base, spans, position, kind, path, "rows", size, sha256
    from needed
    inner join results on results.key = needed.key
    left join parts on parts.result = results.key and {kind}
"""

Slots = list[Part | None]  # by position. None is a part of another table, or a row that the registry has lost


class Span(NamedTuple):
    """`length` parts from `position` on are those of the base's list from `start` on."""

    position: int
    start: int
    length: int


def read_slots(
    connection: sa.Connection, keys: Collection[str] | None = None, kind: str | None = None
) -> dict[str, Slots]:
    """Return the lists of these results, or of all, with only one table's parts if `kind` names it."""
    named = list(keys) if keys is not None and len(keys) <= MOST_KEYS else None
    query = sa.text(
        LISTS.format(
            wanted="true" if named is None else "key in :keys", kind="kind = :kind" if kind else "true"
        )
    )
    if named is not None:
        query = query.bindparams(sa.bindparam("keys", named, sa.Text, expanding=True))
    bases: dict[str, tuple[str | None, str | None]] = {}
    own: dict[str, dict[int, Part]] = defaultdict(dict)
    for key, base, spans, position, *part in connection.execute(query, {"kind": kind}).all():
        bases[key] = base, spans
        if position is not None:
            own[key][position] = Part(*part)
    lists: dict[str, Slots] = {}
    for wanted in bases:
        chain, link = dict[str, None](), wanted
        while link in bases and link not in lists and link not in chain:
            chain[link] = None
            link = bases[link][0] or ""
        for key in reversed(chain):
            base, spans = bases[key]
            shared = [Span(*span) for span in json.loads(spans)] if spans else []
            lists[key] = _filled(own[key], shared, lists.get(base or "", []))
    return lists if keys is None else {key: lists[key] for key in keys if key in lists}


def _filled(own: dict[int, Part], spans: Sequence[Span], base: Slots) -> Slots:
    ends = [max(own, default=-1) + 1, *(span.position + span.length for span in spans)]
    slots: Slots = [None] * max(ends)
    for position, start, length in spans:
        shared = base[start : start + length]
        slots[position : position + len(shared)] = shared
    for position, part in own.items():
        slots[position] = part
    return slots


def read_parts(
    connection: sa.Connection, keys: Collection[str] | None = None, kind: str | None = None
) -> dict[str, list[Part]]:
    """Return the parts of each result that has any, in the order that they were written."""
    lists = {key: list(filter(None, slots)) for key, slots in read_slots(connection, keys, kind).items()}
    return {key: parts for key, parts in lists.items() if parts}


def as_changes(
    connection: sa.Connection, parts: Sequence[Part], base: str | None
) -> tuple[dict[str, Any], dict[int, Part]]:
    """Return the values for the result's row, and by position the parts that need rows of their own."""
    before = read_slots(connection, [base]).get(base, []) if base else []
    places = {part: at for at, part in enumerate(before)}
    own, spans = dict[int, Part](), list[Span]()
    for position, part in enumerate(parts):
        if part not in places:
            own[position] = part
        elif spans and position - spans[-1].position == places[part] - spans[-1].start == spans[-1].length:
            spans[-1] = spans[-1]._replace(length=spans[-1].length + 1)
        else:
            spans.append(Span(position, places[part], 1))
    if spans:
        earlier = connection.scalar(sa.select(db.results.c.chain_rows).where(db.results.c.key == base))
        if (rows := (earlier or 0) + len(own) + 1) <= LONGEST_CHAIN * len(parts):
            return {"base": base, "spans": json.dumps(spans), "chain_rows": rows}, own
    return {"base": None, "spans": None, "chain_rows": None}, dict(enumerate(parts))
