"""An ONNX graph under construction. Values are known by their names."""

from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, helper, numpy_helper

ML = "ai.onnx.ml"
# The oldest versions that split texts and look doubles up, so that older runtimes load the file.
OPSETS = {"": 20, ML: 4}
IR_VERSION = 9
ROWS = "n"


class Graph:
    def __init__(self, inputs: Mapping[str, int], optional: Iterable[str] = ()) -> None:
        """Each input has one element a row, of the type that its name maps to."""
        self._inputs = inputs
        self._names = (name for at in count() if (name := f"v{at}") not in inputs)
        self._nodes: list[onnx.NodeProto] = []
        # A constant with an input's name is that input's default.
        self._constants = [helper.make_tensor(name, inputs[name], [0], []) for name in optional]
        self._outputs: list[onnx.ValueInfoProto] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """The first output of a new node. An input that is no name becomes a constant."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        outputs = [next(self._names) for _ in range(2 if kind == "StringSplit" else 1)]
        self._nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs[0]

    def look_up(self, texts: str, positions: Mapping[str, int], otherwise: int) -> str:
        found = self.op("LabelEncoder", texts, domain=ML, default_int64=otherwise)
        # The helper would spend far longer on working out the type of each item.
        add = self._nodes[-1].attribute.add
        add(name="keys_strings", type=AttributeProto.STRINGS, strings=map(str.encode, positions))
        add(name="values_int64s", type=AttributeProto.INTS, ints=positions.values())
        return found

    def look_up_numbers(self, numbers: str, positions: Mapping[float, int], otherwise: int) -> str:
        tensors = {
            "keys_tensor": np.array(list(positions), np.float64),
            "values_tensor": np.array(list(positions.values()), np.int64),
            "default_tensor": np.array([otherwise], np.int64),
        }
        attributes = {name: numpy_helper.from_array(array) for name, array in tensors.items()}
        return self.op("LabelEncoder", numbers, domain=ML, **attributes)

    def output(self, name: str, value: str, element: int, *shape: int) -> None:
        while name in self._inputs:
            name += "_"
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, element, [ROWS, *shape]))

    def serialize(self, metadata: dict[str, str]) -> bytes:
        inputs = [helper.make_tensor_value_info(*given, [ROWS]) for given in self._inputs.items()]
        model = helper.make_model(
            helper.make_graph(self._nodes, "logitd", inputs, self._outputs, self._constants),
            producer_name="logitd",
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        )
        helper.set_model_props(model, metadata)
        serialized: bytes = model.SerializeToString()
        return serialized

    def _constant(self, value: Any) -> str:
        name = next(self._names)
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def strings(texts: Iterable[str]) -> Any:
    """A constant of texts, which `Graph.op` would otherwise take for names."""
    return np.array(list(texts), object)
