"""Imported once by the fork server, so that its children share the memory and start warm."""

import gc

import logitd.tables.reading
import logitd.tables.stacking
import logitd.training.pipeline
import logitd.training.validation.evaluation
import logitd.worker.attempt
import logitd.worker.children  # noqa: F401
from logitd.core.arrays import keep_freed_memory
from logitd.core.threads import limit_blas
from logitd.worker.forking import keep_pandas_out

keep_pandas_out()
keep_freed_memory()
limit_blas()
# A collection in a child would otherwise write to, and so copy, every page that holds an object.
gc.freeze()
# A wide model has an object for each term. By default they would be searched over and over.
gc.set_threshold(1_000_000)
