"""Python environments that uv builds from a method's `requirements`, and that a worker keeps."""
