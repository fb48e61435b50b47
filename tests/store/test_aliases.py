import random
from contextlib import closing

import pytest
from sqlalchemy import column, insert, table

from logitd.errors import Refusal
from logitd.schemas.base import Notice
from logitd.schemas.models import ModelSummary
from logitd.settings import Settings
from logitd.store import aliases, models
from logitd.store.database.migrating import migrate
from logitd.store.database.schema import now
from logitd.store.store import Store
from tests.support.migrated import upgrade_to
from tests.support.samples import packed, refused, together


class PlainReleases:
    """`earlier` is what callers had, the latest last, less what was withdrawn or deleted."""

    def __init__(self):
        self.stored, self.earlier, self.live, self.last = [], [], None, 0

    @property
    def back(self):
        return next((v for v in reversed(self.earlier) if v != self.live), None)

    def train(self):
        if self.live is None:
            self.earlier += self.stored[-1:]
        self.last += 1
        self.stored.append(self.last)

    def promote(self, version):
        if version not in self.stored:
            return "not_found"
        if self.live is None:
            self.earlier = [v for v in self.earlier if v < version]
        else:
            self.earlier.append(self.live)
        self.live = version
        return None

    def roll_back(self):
        if self.live is None or self.back is None:
            return "not_found"
        self.earlier, self.live = [v for v in self.earlier if v != self.live], self.back
        return None

    def delete(self, version):
        if version not in self.stored or version == self.live:
            return "in_use" if version == self.live else "not_found"
        self.stored.remove(version)
        self.earlier = [v for v in self.earlier if v != version]
        return None

    def unpin(self):
        if self.live is None:
            return "not_found"
        self.live, self.earlier = None, []
        return None


def take(store, name, step, *version):
    """The code of the refusal, if there is one."""
    steps = {
        "train": lambda: models.add(store, packed(), name),
        "promote": lambda: aliases.move(store, name, "live", *version),
        "roll_back": lambda: aliases.roll_back(store, name, "live"),
        "delete": lambda: models.delete(store, f"{name}:{version[0]}"),
        "unpin": lambda: aliases.delete(store, name, "live"),
    }
    try:
        steps[step]()
    except Refusal as refusal:
        return refusal.code
    return None


def test_random_sequences_agree_with_a_plain_model(store):
    weights = {"train": 4, "promote": 6, "roll_back": 5, "delete": 2, "unpin": 0.5}
    for seed in range(4):
        rng, plain, name = random.Random(seed), PlainReleases(), f"name{seed}"
        for step in rng.choices(list(weights), list(weights.values()), k=40):
            version = [rng.randint(1, plain.last or 1)] if step in ("promote", "delete") else []
            assert take(store, name, step, *version) == getattr(plain, step)(*version)
            if plain.stored:
                assert models.resolve(store, name).version == (plain.live or plain.stored[-1])
            if plain.live:
                assert aliases.get(store, name, "live").rollback_version == plain.back


@pytest.mark.parametrize(
    ("steps", "served"),
    [
        ("t t t t p1 p2 p3 b p4 d2", [1]),
        ("t t p2", [1]),
        ("t t p2 p1 p2", [1]),
        ("t t t p1", []),
        ("t p1 t t p3", [1]),
        ("t t t p1 p2 p3 b p3", [2, 1]),
    ],
)
def test_rollbacks_serve_what_callers_had_and_nothing_withdrawn(open_store, steps, served):
    store, names = open_store(), {"t": "train", "p": "promote", "b": "roll_back", "d": "delete"}
    for step in steps.split():
        assert take(store, "churn", names[step[0]], *map(int, step[1:])) is None
    assert [aliases.roll_back(store, "churn", "live").version for _ in served] == served
    assert take(store, "churn", "roll_back") == "not_found"


def test_of_two_moves_that_expect_one_version_only_one_is_made(store, other):
    for _ in range(3):
        take(store, "churn", "train")
    with refused("alias_moved"):
        aliases.move(store, "churn", "live", 3, expected=2)
    aliases.move(store, "churn", "live", 3, expected=0)
    with refused("alias_moved"):
        aliases.move(store, "churn", "live", 1, expected=0)
    both = [lambda s=s: aliases.roll_back(s, "churn", "live", 3).version for s in (store, other)]
    assert set(together(*both)) == {2, "alias_moved"}
    [earlier] = aliases.get(store, "churn", "live").history
    assert (earlier.version, earlier.ended_by) == (3, "rollback")


def store_as_released(connection, name, versions, moves):
    """`versions` says of each whether it was stored with no `live` alias."""

    def add(into, **row):
        connection.execute(insert(table(into, *map(column, row))), row)

    sample = ModelSummary.model_validate_json(packed().summary)
    at = now().strftime("%Y-%m-%d %H:%M:%S.%f")
    add("names", name=name, last_version=len(versions))
    for version, unpinned in enumerate(versions, 1):
        warnings = [Notice(code="unpinned", detail="")] * (unpinned and version > 1)
        summary = sample.model_copy(update={"warnings": warnings}).model_dump_json()
        parts = {"summary": summary, "findings": "{}", "content": b""}
        add("models", id=f"mdl_{name}{version}", name=name, version=version, created_at=at, **parts)
    for count, version in enumerate(moves, 1):
        into = "aliases" if count == len(moves) else "alias_history"
        add(into, name=name, alias="live", model=f"mdl_{name}{version}", set_at=at)


def test_histories_from_before_moves_had_kinds_roll_back_as_they_read(tmp_path, database_url):
    with closing(Store(Settings(data_dir=tmp_path, database_url=database_url))) as store:
        with store.db.transaction() as connection:
            upgrade_to(connection, "0002")
            store_as_released(connection, "moved", [True] * 4, [1, 2, 3, 2, 4])
            store_as_released(connection, "late", [True, False, True, True, True], [4])
            store_as_released(connection, "free", [True] * 3, [])
        migrate(store.db)
        aliases.move(store, "free", "live", 3)
        for name, served in {"moved": [2, 1], "late": [3, 1], "free": [2, 1]}.items():
            assert [aliases.roll_back(store, name, "live").version for _ in served] == served
            assert take(store, name, "roll_back") == "not_found"
