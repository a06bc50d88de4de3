"""The module from which programs import ONNX Runtime's exceptions."""
