"""An upload or a deletion that kills its own process, which is a child of the fork server."""

import os
import pkgutil
import signal

from logitd.store import datasets
from logitd.store.store import process_store
from tests.support.samples import add_dataset


def crash_at(environment, when, owner, name, deleted=None):
    """Dies at the first call of one function, before or after it runs."""
    os.environ.update(environment)
    owner = pkgutil.resolve_name(owner)
    real = getattr(owner, name)

    def crash(*args, **options):
        if when == "after":
            real(*args, **options)
        if when == "amid":  # One file gets there.
            real(*args[:-1], args[-1][:1])
        os.kill(os.getpid(), signal.SIGKILL)

    setattr(owner, name, crash)
    if deleted:
        datasets.delete(process_store(), deleted)
    else:
        add_dataset(process_store())
