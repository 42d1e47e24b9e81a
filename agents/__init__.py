"""The training core: specs in, records out. It knows no SQL, Celery or HTTP."""

import os

# torch reads this as it loads. Without it, some CUDA products go to a Triton JIT, which needs a
# C compiler and Python's headers on the node.
os.environ["TORCH_DISABLE_NATIVE_JIT"] = os.environ.get("TORCH_DISABLE_NATIVE_JIT") or "1"
