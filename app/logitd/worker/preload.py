"""Imported once by the fork server, so that its children share the memory and start warm."""

import gc

import logitd.training.pipeline
import logitd.worker.attempt
import logitd.worker.children  # noqa: F401

# A collection in a child would otherwise write to, and so copy, every page that holds an object.
gc.freeze()
