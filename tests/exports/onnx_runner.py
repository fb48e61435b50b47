"""Runs an ONNX file. It is also a script, since old runtimes need an older NumPy than logitd."""

import json
import sys

import numpy as np
import onnxruntime


def run(file, inputs, optimized):
    options = onnxruntime.SessionOptions()
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(file, options)
    types = {"tensor(string)": object, "tensor(double)": float}
    tensors = {i.name: np.array(inputs[i.name], types[i.type]) for i in session.get_inputs()}
    labels, probabilities = session.run(None, tensors)
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    return classes, labels.tolist(), probabilities.tolist()


if __name__ == "__main__":
    print(json.dumps(run(sys.stdin.buffer.read(), *json.loads(sys.argv[1]))))
