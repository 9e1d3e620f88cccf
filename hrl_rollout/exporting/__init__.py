"""Trained agents as ONNX models, which run without this package. The only ONNX."""
