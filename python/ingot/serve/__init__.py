"""The server behind `ingot serve`.

The command's process speaks HTTP, checks requests and joins them into batches. Ray Serve runs the replicas, which hold
the engine: it places them, routes each batch to one, and replaces those that die.
"""
