"""A model as an ONNX file, which needs the `onnx` extra."""

from importlib.util import find_spec

from logitd.exports.translation import not_exportable
from logitd.model.model import Model


def export_onnx(model: Model) -> bytes:
    """One input a feature; the outputs `label` and `probabilities`."""
    if find_spec("onnx") is None:
        raise not_exportable("This server cannot write ONNX. Install `logitd[onnx]` on it")
    from logitd.exports.onnx_model import build_model

    return build_model(model)
