"""Tells a fault of the machine from a fault of the method, by the words of an error."""

import re

_FAULTS = {
    "The GPU failed": (
        r"uncorrectable (ECC|NVLink)|ECC.?uncorrectable|CUDA_ERROR_LAUNCH_(FAILED|TIMEOUT)"
        r"|unspecified launch failure|launch timed out|fallen off the bus|GPU is lost"
        r"|busy or unavailable|CUDA error: (unknown|initialization) error|CUDA unknown error"
        r"|no CUDA-capable device|No CUDA GPUs are available|Found no NVIDIA driver"
        r"|driver version is insufficient|no kernel image is available"
        r"|CUDA_ERROR_(NO_DEVICE|DEVICE_UNAVAILABLE|SYSTEM_NOT_READY|UNKNOWN)"
    ),
    "A disk is full": (
        r"No space left on device|Disk quota exceeded|No usable temporary directory"
        r"|database or disk is full|PytorchStreamWriter failed writing|unexpected pos \d+ vs \d+"
    ),
    "A disk or share failed": (
        r"Stale (NFS )?file handle|Input/output error|Transport endpoint is not connected"
    ),
    "The machine ran out of memory": (
        r"out of memory|(can't|Cannot) allocate memory|CUBLAS_STATUS_ALLOC_FAILED|\bMemoryError\b"
    ),
}


def machinery_fault(text: str) -> str | None:
    """What went wrong with the machine, if that is what this error says.

    An illegal memory access or a device-side assert is the code's own doing, and is not one.
    """
    return next((fault for fault, signs in _FAULTS.items() if re.search(signs, text, re.I)), None)
