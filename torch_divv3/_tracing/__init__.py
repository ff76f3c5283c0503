"""The glue for torch.compile, torch.export and ONNX."""
