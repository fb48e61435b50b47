"""The tables as they are today. A change here needs a migration, and a test compares the two."""

import re
import secrets
from datetime import UTC, datetime

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)

PENDING = ("queued", "running")

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Word(TypeDecorator[str]):
    """Text that callers type. PostgreSQL takes no NUL, and neither driver a lone surrogate."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and _UNSTORABLE.sub("\ufffd", value)


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite keeps no zone, and PostgreSQL answers in its own."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


def now() -> datetime:
    return datetime.now(UTC)


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(10)


def _position() -> Column[int]:
    """The order of arrival, for the queue and for paging."""
    return Column("position", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "uq": "%(table_name)s_%(column_0_N_name)s_unique",
        "ix": "%(table_name)s_%(column_0_N_name)s_index",
        "fk": "%(table_name)s_%(column_0_name)s_fk",
    }
)

# One row. It names this database's folder in the file store. A copy of the database shares it.
installation = Table(
    "installation",
    metadata,
    Column("id", Text, primary_key=True),
    # Until then, some process is taken to deliver webhooks.
    Column("webhooks_until", Double),
)

# Writers take turns at a topic's row, and readers see from its count that something changed.
revisions = Table(
    "revisions",
    metadata,
    Column("topic", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
)

datasets = Table(
    "datasets",
    metadata,
    _position(),
    Column("id", Word, nullable=False, unique=True),
    Column("filename", Word),
    Column("size", BigInteger, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("options", Text, nullable=False),
    Column("profile", Text, nullable=False),
    # Or `uploading` or `deleting`, which callers never see.
    Column("state", Text, nullable=False, server_default="stored", index=True),
    # How many files a whole upload has.
    Column("file_count", Integer),
)

jobs = Table(
    "jobs",
    metadata,
    _position(),
    Column("id", Word, nullable=False, unique=True),
    Column("status", Word, nullable=False),
    Column("attempt", Integer, nullable=False),
    # Attempts whose worker vanished. One that is handed back at a restart does not count.
    Column("losses", Integer, nullable=False),
    # Seconds since 1970 by the database's clock: the workers' clocks may disagree.
    Column("lease_until", Double),
    Column("name", Word, index=True),
    Column("dataset", Word),
    Column("start_model", Word),
    Column("model", Word),
    Column("idempotency_key", Text, unique=True),
    Column("fingerprint", Text),
    Column("created_at", Moment, nullable=False),
    Column("started_at", Moment),
    Column("finished_at", Moment),
    Column("progress", Text),
    Column("error", Text),
    Column("params", Text, nullable=False),
    Column("curve", Text),
    # The ids of several datasets, with spaces between them. `dataset` is then null.
    Column("stacked", Text),
    # The bytes of all its uploads.
    Column("size", BigInteger),
    Index(None, "status", "position"),
    Index(None, "dataset"),
)

# A row outlives the models of its name, so that no version number is used twice.
names = Table(
    "names",
    metadata,
    Column("name", Word, primary_key=True),
    Column("last_version", Integer, nullable=False),
)

models = Table(
    "models",
    metadata,
    _position(),
    Column("id", Word, nullable=False, unique=True),
    Column("name", Word),
    Column("version", Integer),
    Column("job", Word, unique=True),
    Column("dataset", Word),
    Column("created_at", Moment, nullable=False),
    Column("summary", Text, nullable=False),
    Column("findings", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
    # Only where `summary` leaves something out.
    Column("full_summary", Text),
    Column("stacked", Text),
    UniqueConstraint("name", "version"),
)

aliases = Table(
    "aliases",
    metadata,
    Column("name", Word, primary_key=True),
    Column("alias", Word, primary_key=True),
    Column("model", Word, ForeignKey("models.id"), nullable=False, index=True),
    Column("set_at", Moment, nullable=False),
)

alias_history = Table(
    "alias_history",
    metadata,
    _position(),
    Column("name", Word, nullable=False),
    Column("alias", Word, nullable=False),
    Column("model", Word, ForeignKey("models.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("set_at", Moment, nullable=False),
    # Or `rollback`, or `new_version` for what a bare name served before `live` was set.
    Column("ended_by", Text, nullable=False, server_default="promotion"),
    Index(None, "name", "alias"),
)

# `day` is in days since 1970, in UTC.
drift_counts = Table(
    "drift_counts",
    metadata,
    Column("model", Word, ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
    Column("day", Integer, primary_key=True),
    Column("counts", LargeBinary, nullable=False),
)

drift_states = Table(
    "drift_states",
    metadata,
    Column("model", Word, ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
    Column("predictions", BigInteger, nullable=False),
    # What `predictions` was at the last check. `day` and `findings` are that check's too.
    Column("checked", BigInteger, nullable=False),
    Column("in_episode", Boolean, nullable=False),
    Column("day", Integer),
    Column("findings", Text),
)

# The last batch of counts from each process, so that none is added twice.
drift_writers = Table(
    "drift_writers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("batch", BigInteger, nullable=False),
    Column("day", Integer, nullable=False),
)

outbox = Table(
    "outbox",
    metadata,
    _position(),
    Column("id", Text, nullable=False, unique=True),
    Column("body", Text, nullable=False),
    Column("tries", Integer, nullable=False),
    Column("added", Double, nullable=False),
    Column("due", Double, nullable=False, index=True),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Word, primary_key=True),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("scope", Text, nullable=False),
    Column("label", Word),
    Column("created_at", Moment, nullable=False),
    Column("revoked_at", Moment),
)
