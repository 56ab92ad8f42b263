"""Files: JSON documents, network files and ONNX."""
