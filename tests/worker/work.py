"""Functions for child processes to run."""

import mmap
import os
import time

from logitd.errors import Refusal

KEPT = []


def sleep_after_writing_pid(path):
    path.write_text(str(os.getpid()))
    time.sleep(60)


def wait_for(path):
    while not path.exists():
        time.sleep(0.005)


def note_start(path, seconds):
    with path.open("a") as file:
        file.write(".")
    time.sleep(seconds)


def hold(size, seconds):
    KEPT.append(b"x" * size)
    time.sleep(seconds)
    return os.getpid()


def read_mapped(path):
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
        found = mapped.find(b"x")
        time.sleep(0.2)
    return found


def refuse():
    raise Refusal("invalid_cell", "Not a number.", row=3, column="age")
