"""`make image-check`: the Dockerfile and docker-compose.yml, on a machine with no Docker engine.

The Dockerfile's steps run in a bare Debian root, made by debootstrap. Each service's command then
starts there, as the image's user and with Compose's environment, beside this machine's Postgres
and Redis. They get a network of their own, so no name or port has to change. It needs root.
"""

import argparse
import contextlib
import os
import shlex
import shutil
import signal
import string
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from critlab import Client
from tests.compose import SECRETS, compose_services
from tests.helpers import quick
from tests.servers import ROOT, Postgres, Process, listening, until

BASE = "debian:bookworm-slim"
DOCKERS_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass
class Stage:
    root: Path
    env: dict
    user: str = "root"
    folder: str = "/"

    def command(self, words, env, binds=()):
        """Its mounts are in a namespace of its own, and so end with it."""
        script = []
        for path in ("/dev", "/proc", "/sys", *binds):
            target = self.root / path.lstrip("/")
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                target.mkdir() if os.path.isdir(path) else target.touch()
            script.append(shlex.join(["mount", "--rbind", path, str(target)]))
        home = "/root" if self.user == "root" else f"/home/{self.user}"
        variables = [f"{k}={v}" for k, v in ({"HOME": home} | self.env | env).items()]
        enter = ["chroot", f"--userspec={self.user}", str(self.root), "env", "-iC", self.folder]
        script.append(shlex.join(["exec", *enter, *variables, *words]))
        return ["unshare", "--mount", "sh", "-ec", "\n".join(script)]


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cp", "-aT", source, target], check=True)


def build(folder, base, binds):
    """The last stage. pip's variables reach the steps, for a machine that needs a mirror."""
    stages, stage = {BASE: Stage(base, {"PATH": DOCKERS_PATH})}, None
    arguments = {name: value for name, value in os.environ.items() if name.startswith("PIP_")}
    kept = [x[1:] for x in (ROOT / ".dockerignore").read_text().splitlines() if x.startswith("!")]
    for line in (ROOT / "Dockerfile").read_text().replace("\\\n", "").splitlines():
        if not line or line.startswith("#"):
            continue
        print(line, flush=True)
        match line.split():
            case ["FROM", parent, *named]:
                name, parent = named[-1] if named else "image", stages[parent]
                stage = stages[name] = replace(parent, root=folder / name, env=parent.env.copy())
                copy(parent.root, stage.root)
            case ["RUN", *_]:
                words = ["sh", "-c", line.removeprefix("RUN ")]
                command = stage.command(
                    words, arguments, ["/etc/resolv.conf", "/etc/hosts", *binds]
                )
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            case ["ENV", setting]:
                name, _, value = setting.partition("=")
                stage.env[name] = string.Template(value).substitute(stage.env)
            case ["ARG", setting]:
                name, _, default = setting.partition("=")
                arguments[name] = os.environ.get(name, default)
            case ["COPY", ".", target]:
                for name in kept:
                    copy(ROOT / name, stage.root / target[1:] / name)
            case ["COPY", origin, source, target]:
                origin = stages[origin.removeprefix("--from=")]
                copy(origin.root / source[1:], stage.root / target[1:])
            case ["USER", user]:
                stage.user = user
            case ["WORKDIR", path]:
                stage.folder = path
            case ["EXPOSE" | "CMD", *_]:
                pass
            case _:
                raise NotImplementedError(line)
    return stage


def up(image, folder):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    (image.root / "etc/hosts").write_text("127.0.0.1 localhost postgres redis\n")
    services = compose_services(SECRETS | {"API_PROCESSES": 2})

    def inside(name, words):
        return image.command(words, services[name]["environment"])

    def healthy(name):
        command = inside(name, services[name]["healthcheck"]["test"][1:])
        return subprocess.run(command, capture_output=True).returncode == 0

    with contextlib.ExitStack() as stack:

        def start(name, command):
            process = Process(command, folder / f"{name}.log", cwd=folder)
            stack.callback(lambda: print(f"--- {name}\n{process.output[-1500:]}"))
            stack.callback(process.stop, with_children=True)
            return process

        postgres = Postgres(5432, services["postgres"]["environment"]["POSTGRES_PASSWORD"])
        stack.enter_context(contextlib.closing(postgres)).new_database("critlab")
        start("redis", services["redis"]["command"])
        until(lambda: listening(6379))
        subprocess.run(inside("migrate", services["migrate"]["command"]), check=True)
        names = ("api", "worker", "gpu-worker")
        started = [start(name, inside(name, services[name]["command"])) for name in names]
        until(lambda: all(map(healthy, names)), 600)
        assert all(psutil.Process(each.popen.pid).uids().real == 1000 for each in started)
        subprocess.run(inside("worker", ["critlab", "doctor"]), check=True)
        with Client("http://127.0.0.1:8000", SECRETS["CRITLAB_TOKEN"]) as client:
            submitted = client.submit(quick(env="HalfCheetah-v5"))
            run = client.wait(submitted, timeout=600, progress=False)
            assert run["status"] == "succeeded", run["error"]
            assert client.policy(run, "final").info["step"] == run["total_steps"]
        assert [each.stop(signal.SIGTERM) for each in started] == [0, 0, 0]
        print(f"A run succeeded, on Postgres and Redis: {run['provenance']}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", type=Path, help="a root that debootstrap has made already")
    parser.add_argument("--bind", action="append", default=[], help="a path that the build needs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="critlab-image-") as name:
        folder, base = Path(name), options.base or Path(name, "bare")
        if not options.base:
            bootstrap = [shutil.which("debootstrap"), "--variant=minbase", "bookworm", base]
            subprocess.run(bootstrap, check=True, stdout=subprocess.DEVNULL)
        image = build(folder, base, options.bind)
        subprocess.run(["du", "-sh", image.root], check=True)
        code = f"from tests.bare_image import *; from pathlib import *; up({image!r}, {folder!r})"
        return subprocess.call(["unshare", "--net", sys.executable, "-c", code], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main())
