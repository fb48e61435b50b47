"""The server's settings, each read from the variable `LOGITD_<NAME>`."""

from base64 import b64decode
from contextlib import suppress
from pathlib import Path
from typing import Literal

import psutil
from pydantic import (
    ByteSize,
    Field,
    HttpUrl,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    Secret,
    SecretStr,
    ValidationInfo,
    field_validator,
)
from pydantic_core import PydanticCustomError
from pydantic_settings import BaseSettings, SettingsConfigDict

from logitd.schemas.limits import Limits

CONTAINER_MEMORY_FILES = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)
SHORTEST_SECRET_BYTES = 24  # As Standard Webhooks asks.


def _share_of_memory(share: float) -> ByteSize:
    sizes = [psutil.virtual_memory().total]
    for path in CONTAINER_MEMORY_FILES:
        with suppress(OSError, ValueError):  # Absent, or "max".
            sizes.append(int(path.read_text()))
    return ByteSize(int(min(sizes) * share))


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(
        env_prefix="LOGITD_", env_ignore_empty=True, hide_input_in_errors=True
    )

    data_dir: Path = Field(
        Path("logitd-data"),
        description="The folder for the default database and store, or for the cache of an S3 one.",
    )
    database_url: str | None = Field(
        None,
        pattern=r"^((postgres|postgresql|postgresql\+psycopg)://|sqlite:///[^:])",
        repr=False,
        description="`postgresql://...` or `sqlite:///PATH`. Default: SQLite in the data folder.",
    )
    store_url: str | None = Field(
        None,
        pattern=r"^(s3://.+|file:///.*|[^:]+)$",
        description="Where datasets are kept: a folder, or `s3://BUCKET/PREFIX`. "
        "Default: `store` in the data folder.",
    )
    dask_address: str | None = Field(None, description="A Dask scheduler, for large fits.")
    dask_min_size: ByteSize = Field(
        ByteSize(256 * 2**20), description="Smaller uploads train locally, even with Dask."
    )
    api_key: SecretStr | None = Field(None, description="A key with the `admin` scope.")
    webhook_url: Secret[HttpUrl] | None = Field(None, description="Where events are posted.")
    webhook_secret: SecretStr | None = Field(
        None, description="Signs the events: `whsec_`, then at least 24 random bytes in base64."
    )
    webhook_timeout_seconds: PositiveFloat = Field(
        15, description="How long the receiver of an event may take to answer."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="The least serious events that are logged."
    )
    helpers: PositiveInt = Field(
        3, description="Processes that read and score files, for each API process."
    )
    helper_wait_seconds: PositiveFloat = Field(
        10, description="How long a file waits for a helper, and a second more for each MB."
    )
    express_seconds: NonNegativeFloat = Field(
        4,
        description="Processor time that a small job or file may take in one more process, while "
        "all workers or helpers are busy. 0 for no such process.",
    )
    idle_seconds: PositiveFloat = Field(
        30, description="How long a caller may pause in sending a request or reading an answer."
    )
    niceness: int = Field(
        10, ge=0, le=19, description="How far training and file work yield to predictions."
    )
    lease_seconds: PositiveFloat = Field(
        10, description="How long a worker may be silent before its job is queued again."
    )
    count_seconds: float = Field(
        5, gt=0, le=10, description="How often counts of predictions are stored and checked."
    )
    database_timeout_seconds: PositiveFloat = Field(
        5, description="How long the database may be silent or locked before a call gets 503."
    )
    store_timeout_seconds: PositiveFloat = Field(
        8, description="How long S3 may be silent before a call gets 503."
    )

    max_connections: PositiveInt = Field(2_000, description="Connections to each API process.")
    max_queued_jobs: PositiveInt = Field(10_000, description="Jobs waiting for a worker.")
    max_wait_seconds: PositiveFloat = Field(600, description="The longest `Prefer: wait`.")
    max_job_seconds: PositiveFloat = Field(6 * 3600, description="One attempt at a job.")
    max_job_memory: ByteSize = Field(
        default_factory=lambda: _share_of_memory(1 / 2),
        description="Memory of one job, mapped files aside. Default: half the machine's.",
    )
    max_request_seconds: PositiveFloat = Field(3600, description="Reading or scoring one file.")
    max_request_memory: ByteSize = Field(
        default_factory=lambda: _share_of_memory(1 / 2),
        description="Memory for reading or scoring one file. Default: half the machine's.",
    )
    max_total_memory: ByteSize = Field(
        default_factory=lambda: _share_of_memory(2 / 3),
        description="Memory of all jobs and files at once. Default: two thirds of the machine's.",
    )
    model_cache_size: ByteSize = Field(
        default_factory=lambda: min(ByteSize(512 * 2**20), _share_of_memory(1 / 16)),
        description="Models that each API process keeps in memory. "
        "Default: 512 MiB, or a sixteenth of the machine's memory if that is less.",
    )
    dataset_cache_size: ByteSize = Field(
        ByteSize(20 * 2**30), description="Local copies of datasets from an S3 store."
    )

    @property
    def limits(self) -> Limits:
        """Apart from the other settings, so that no secret travels to a child process."""
        return Limits(**self.model_dump(include=set(Limits.model_fields)))

    @field_validator("webhook_secret")
    @classmethod
    def _check_secret(cls, given: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if given is None and info.data.get("webhook_url") is None:
            return None
        text = given.get_secret_value().removeprefix("whsec_") if given else ""
        with suppress(ValueError):
            key = b64decode(text + "=" * (-len(text) % 4), validate=True)
            if len(key) >= SHORTEST_SECRET_BYTES:
                return given
        raise PydanticCustomError(
            "webhook_secret",
            "webhooks need 24 or more bytes in base64, as `openssl rand -base64 32` prints them",
        )
