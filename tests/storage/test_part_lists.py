import random
import sqlite3
from contextlib import closing

import pytest

from sncat.storage.engine import Sqlite
from sncat.storage.records import Part, Result
from sncat.storage.registry import Registry


def result(key):
    facts = {"job": "", "main_table": "", "algorithm": 1, "code_version": "", "seconds": 0.0}
    return Result(key=key, fingerprints={}, summary={}, **facts)


def part(kind, number):
    return Part(kind, f"{kind}/{number}", number, number, "")


@pytest.mark.parametrize("seed", range(4))
def test_lists_read_as_written_whatever_they_share_and_whichever_is_replaced(tmp_path, seed):
    rng, registry, lists = random.Random(seed), Registry(Sqlite(tmp_path / "registry")), {}
    with registry.writing() as writer:
        for step in range(120):
            base = rng.choice([*lists, *list(lists)[-1:] * 3 * len(lists), None])
            parts = list(lists.get(base, []))
            for edit in range(rng.randrange(4)):
                at = rng.randrange(len(parts) + 1)
                moved = rng.sample(parts, min(len(parts), rng.choice([0, 0, 1])))
                new = [part(rng.choice("ab"), 100 * step + 10 * edit + n) for n in range(rng.randrange(5))]
                parts[at : at + rng.randrange(3)] = new + moved
            key = rng.choice(list(lists)) if lists and rng.random() < 0.15 else f"key {step}"
            writer.add_result(result(key), parts, base)
            lists[key] = parts
    for kind in (None, "a", "b"):
        everything = registry.parts_by_result(kind=kind)
        for key, parts in lists.items():
            expected = [one for one in parts if kind in (None, one.kind)]
            assert everything[key] == registry.parts_by_result([key], kind)[key] == expected


def test_a_list_that_grows_every_night_takes_rows_in_proportion_to_the_nights(tmp_path):
    parts, nights = [], 400
    with Registry(Sqlite(tmp_path / "registry")).writing() as writer:
        for night in range(nights):
            parts = [*parts[:-1], part("a", night), part("b", night)]
            writer.add_result(result(str(night)), parts, str(night - 1) if night else None)
    with closing(sqlite3.connect(tmp_path / "registry")) as registry:
        assert registry.execute("select count(*) from parts").fetchone()[0] < 2 * 2 * nights
        assert registry.execute("select max(chain_rows) from results").fetchone()[0] <= 2 * len(parts)
