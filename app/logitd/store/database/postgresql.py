"""PostgreSQL, directly or through a pooler. Nothing is set that outlasts a transaction."""

import re
import time
from collections.abc import Generator, Iterator
from typing import Any, TypeVar
from urllib.parse import quote, unquote

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Connection, create_engine, event

from logitd.errors import Refusal
from logitd.store.database.backend import ENGINE_OPTIONS, Backend, database_away, poll, unusable
from logitd.store.files.folders import storage_full

Result = TypeVar("Result")

LISTEN_SECONDS = 0.1
POLL_SECONDS = 0.025
MIGRATION_SECONDS = 600

_DEFAULTS = {
    "application_name": "logitd",
    "client_encoding": "utf8",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
}
_PASSWORD = re.compile(r"(^postgresql://[^:/@]*:)([^@]*)(?=@)")
# libpq gives no SQLSTATE for a failed connection. In another language, these pass for an outage.
_TURNED_AWAY = re.compile(
    "authentication failed|no password supplied|pg_hba.conf|does not exist|no such (database|user)"
    "|permission denied for database|not permitted to log in|invalid .* value"
)
_NOT_UTF8 = "The database's encoding is not UTF8. Make one with `createdb -T template0 -E UTF8`."


class _Driver(psycopg.Connection[Any]):
    """A frozen server's system still acknowledges every packet, so no TCP timeout ever fires."""

    timeout: float
    """The longest silence. A large value may take longer than this to travel."""
    pooled: bool

    def wait(self, gen: Generator[Any, Any, Result], *args: Any, **options: Any) -> Result:
        try:
            return super().wait(self._until_silent(gen), *args, **options)
        except TimeoutError:
            self.close()
            raise errors.OperationalError(f"no answer for {self.timeout:g} seconds") from None

    def _until_silent(self, gen: Generator[Any, Any, Result]) -> Generator[Any, Any, Result]:
        """psycopg resumes a generator with the socket's state, which is 0 after a quiet spell."""
        try:
            wanted, heard = next(gen), time.monotonic()
            while (ready := (yield wanted)) or time.monotonic() - heard < self.timeout:
                wanted = gen.send(ready)
                heard = time.monotonic() if ready else heard
        except StopIteration as end:
            result: Result = end.value
            return result
        raise TimeoutError


class PostgreSQL(Backend):
    clock = "CAST(EXTRACT(epoch FROM clock_timestamp()) AS float8)"
    single_writer = False
    # Only a transaction that wrote has an id: a claim that found nothing wakes nobody.
    announce = "SELECT pg_notify('logitd', '') WHERE pg_current_xact_id_if_assigned() IS NOT NULL"

    def __init__(self, url: str, timeout: float) -> None:
        self._timeout = timeout
        # A call may meet silence and then try two hosts. libpq takes no less than 2 seconds.
        self._connect_seconds = max(2, int(timeout / 2))
        self._parameters = _DEFAULTS | {"connect_timeout": self._connect_seconds} | _parsed(url)
        self.begin = f"BEGIN ISOLATION LEVEL READ COMMITTED; {_lock_limits(timeout)}"
        self.engine = create_engine(
            "postgresql+psycopg://", pool_pre_ping=True, pool_timeout=timeout, **ENGINE_OPTIONS
        )
        event.listen(self.engine, "do_connect", self._connect)

    def listen(self, driver: _Driver) -> Iterator[bool]:
        if driver.pooled or driver.execute("SELECT pg_is_in_recovery()").fetchone() == (True,):
            # `LISTEN` hears nothing there. The snapshot changes with every commit that wrote.
            yield from poll(driver, "SELECT pg_current_snapshot()::text", POLL_SECONDS)
        driver.execute("LISTEN logitd")
        yield True
        while True:
            yield bool(list(driver.notifies(timeout=LISTEN_SECONDS, stop_after=1)))

    def refusal(self, error: BaseException) -> Refusal | None:
        match error:
            case errors.DiskFull():
                return storage_full()
            case errors.ReadOnlySqlTransaction():
                return unusable("The database is read-only. logitd needs a writable primary.")
            case errors.InsufficientPrivilege():
                return unusable(
                    "The database denies a privilege. logitd's role needs CREATE on the schema, "
                    "and must own its tables."
                )
            case errors.InvalidSchemaName():
                return unusable("The database has no schema in which logitd's role has CREATE.")
            case errors.UntranslatableCharacter():
                return Refusal("misconfigured", _NOT_UTF8)
            case errors.DataCorrupted() | errors.IndexCorrupted():
                return unusable("The database is damaged. Restore it from a backup.")
            case errors.OperationalError(sqlstate=None) if _TURNED_AWAY.search(str(error)):
                return unusable("The database turns logitd away. Check LOGITD_DATABASE_URL.")
            case errors.OperationalError():
                return database_away()
        return None

    def begin_migration(self, connection: Connection, first: bool) -> None:
        encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
        if first and encoding not in ("UTF8", "SQL_ASCII"):  # The latter keeps bytes as they come.
            raise unusable(_NOT_UTF8)
        driver: Any = connection.connection.driver_connection
        driver.timeout = MIGRATION_SECONDS
        connection.exec_driver_sql(_lock_limits(MIGRATION_SECONDS))
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('logitd migrations'))")

    def _connect(self, _dialect: object, _record: object, _args: object, options: Any) -> _Driver:
        driver = _Driver.connect(autocommit=True, **options | self._parameters)
        # A pooler accepts a connection at once, and only the first query reaches the server.
        driver.timeout = self._connect_seconds
        process = driver.execute("SELECT pg_backend_pid()").fetchone()
        driver.timeout = self._timeout
        # It also makes up the process id that it greets with.
        driver.pooled = process != (driver.info.backend_pid,)
        if driver.pooled:
            driver.prepare_threshold = None
        return driver


def _parsed(url: str) -> dict[str, Any]:
    url = "postgresql://" + url.partition("://")[2]
    # libpq would end a password at a slash, which generated ones often hold.
    url = _PASSWORD.sub(lambda found: found[1] + quote(unquote(found[2]), safe=""), url)
    try:
        given = conninfo_to_dict(url)
    except psycopg.ProgrammingError:  # Its message may quote the password.
        detail = "LOGITD_DATABASE_URL is not a URL that libpq takes. Check its options and signs."
        raise Refusal("invalid_parameter", detail) from None
    if "," in str(given.get("host")):
        given.setdefault("target_session_attrs", "read-write")
    return dict(given)


def _lock_limits(seconds: float) -> str:
    """A frozen process loses its locks just before those who came later tire of waiting."""
    limits = {"idle_in_transaction_session_timeout": 0.8 * seconds, "lock_timeout": 0.9 * seconds}
    return "; ".join(f"SET LOCAL {name} = {int(limit * 1000)}" for name, limit in limits.items())
