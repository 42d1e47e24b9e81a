"""What a file of 2 GB costs in memory, on its way from a script to the store and out again."""

import contextlib
import sys
import threading
import zlib
from collections.abc import Iterator
from pathlib import Path

import fsspec
import httpx

from benchmarks.tools import laboratory
from tests.servers import CRITLAB, Lab, Process, find_program, free_port, until
from tests.stores import bucket_variables

SMALL, LARGE = 1, 2000  # in megabytes
WAYS = ("folder", "http", "s3")
SCRIPT = """
import critlab, os, sys, zlib
block, checksum = os.urandom(10**6), 0
with open("model.bin", "wb") as file:
    for _ in range(int(sys.argv[1])):
        file.write(block)
        checksum = zlib.crc32(block, checksum)
critlab.log({"eval/return": checksum}, 1)
"""


def _peak(pid: int) -> float:
    """The most megabytes that the process has had, by the kernel's own count."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


@contextlib.contextmanager
def _peaks(api: Process, worker: Process) -> Iterator[dict[str, float]]:
    """A worker's memory includes that of the process which it starts to look after the script."""
    peaks, hosts, done = {}, [0.0], threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            with contextlib.suppress(OSError, IndexError):
                hosts.append(_peak(worker.children("runners.host")[0].pid))

    threading.Thread(target=watch, daemon=True).start()
    yield peaks
    done.set()
    peaks |= {"API": _peak(api.popen.pid), "worker": _peak(worker.popen.pid) + max(hosts)}


@contextlib.contextmanager
def _bucket(folder: Path) -> Iterator[dict[str, str]]:
    """Gives the variables that lead to it. The tests' mock would take many minutes over 2 GB."""
    address, key = f"127.0.0.1:{free_port()}", "benchmark"
    settings = {"MINIO_ROOT_USER": key, "MINIO_ROOT_PASSWORD": key, "HOME": str(folder)}
    settings |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    command = [find_program("minio"), "server", folder / "minio", "--address", address]
    server, url = Process(command, folder / "minio.log", env=settings), f"http://{address}"
    try:
        until(lambda: httpx.get(f"{url}/minio/health/cluster").is_success)
        fsspec.filesystem("s3", key=key, secret=key, endpoint_url=url).mkdir("lab")
        yield bucket_variables(url, key)
    finally:
        server.stop()


def _there_and_back(lab: Lab, megabytes: int) -> None:
    spec = {"command": f"python write.py {megabytes}", "code": str(lab.folder / "code"), "env": "E"}
    run, checksum = lab.client.wait(lab.client.submit(spec), progress=False), 0
    with lab.http.stream("GET", f"runs/{run['id']}/files/model.bin") as response:
        for block in response.iter_bytes():
            checksum = zlib.crc32(block, checksum)
    assert checksum == run["last_return"], run


def _measure(way: str) -> None:
    with laboratory(token="benchmark", run_code=True) as lab, contextlib.ExitStack() as stack:
        (lab.folder / "code").mkdir()
        (lab.folder / "code" / "write.py").write_text(SCRIPT)
        if way == "s3":
            lab.env |= stack.enter_context(_bucket(lab.folder))
        api, command, variables = lab.serve(), [*CRITLAB, "worker", "--slots", 1], {}
        if way == "http":
            made = lab.http.post("tokens", json={"name": "node", "worker": True}).json()
            command, variables = [*command, "--url", lab.url], {"CRITLAB_TOKEN": made["token"]}
        worker = lab.start(command, **variables)
        until(lab.workers)
        with _peaks(api, worker) as small:
            _there_and_back(lab, SMALL)
        with _peaks(api, worker) as large:
            _there_and_back(lab, LARGE)
    rises = ", ".join(f"{name} {large[name] - small[name]:+.0f} MB" for name in small)
    print(f"{way}: {LARGE:,} MB against {SMALL} MB: {rises}; the target is +100 MB", flush=True)


def main(*ways: str) -> None:
    for way in ways or WAYS:
        if way == "s3" and not find_program("minio"):
            print("s3: not measured, since it needs `minio` (conda-forge's minio-server)")
        else:
            _measure(way)


if __name__ == "__main__":
    main(*sys.argv[1:])
