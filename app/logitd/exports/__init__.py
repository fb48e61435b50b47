"""A model as JSON, SQL or ONNX."""
