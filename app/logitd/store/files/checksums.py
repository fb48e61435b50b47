"""The checksums of a dataset's files, which one more file in its folder holds."""

import errno
import json
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import xxhash

CHECKSUMS_FILE = "checksums"
ORIGINAL_FILE = "original"

Checksums = dict[str, str]

_THREADS = 4
_BLOCK_BYTES = 2**20


def checksum(path: Path) -> str:
    """XXH3, which is as fast as the file can be read. Empty if it cannot be."""
    digest, block = xxhash.xxh3_64(), memoryview(bytearray(_BLOCK_BYTES))
    try:
        with path.open("rb", buffering=0) as file:
            while size := file.readinto(block):
                digest.update(block[:size])
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.EIO):
            raise
        return ""
    return digest.hexdigest()


def checksums_of(paths: Iterable[Path]) -> Checksums:
    paths = list(paths)
    with ThreadPoolExecutor(_THREADS) as pool:
        return dict(zip((path.name for path in paths), pool.map(checksum, paths), strict=True))


def damaged(folder: Path, recorded: Checksums, names: Iterable[str]) -> list[str]:
    """Those of the named files that are missing or have changed."""
    found = checksums_of(folder / name for name in names)
    return sorted(name for name in found if found[name] != recorded.get(name))


def read_checksums(folder: Path) -> Checksums | None:
    """None for a dataset that has none yet, or whose list of them is itself damaged."""
    try:
        seal, _, listed = (folder / CHECKSUMS_FILE).read_bytes().partition(b"\n")
    except FileNotFoundError:
        return None
    return json.loads(listed) if seal == xxhash.xxh3_64_hexdigest(listed).encode() else None


def write_checksums(folder: Path, checksums: Checksums) -> Path:
    listed = json.dumps(checksums, sort_keys=True).encode()
    seal = xxhash.xxh3_64_hexdigest(listed).encode()
    (path := folder / CHECKSUMS_FILE).write_bytes(seal + b"\n" + listed)
    return path


@contextmanager
def recording_checksums(original: Path, folder: Path) -> Iterator[None]:
    """For a block that reads a file into a folder. The file is summed meanwhile, while it is
    still in the system's cache."""
    with ThreadPoolExecutor(1) as pool:
        summing = pool.submit(checksum, original)
        yield
        write_checksums(folder, checksums_of(folder.iterdir()) | {ORIGINAL_FILE: summing.result()})
