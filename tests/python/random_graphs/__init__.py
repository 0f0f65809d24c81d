"""Seeded random ONNX graphs. `python -m random_graphs --help`, in tests/python, runs any number of them."""
