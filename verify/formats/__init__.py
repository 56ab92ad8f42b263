"""Files: JSON documents, network files, ONNX models and VNN-LIB properties."""
