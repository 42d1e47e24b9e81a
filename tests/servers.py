"""Real servers and real critlab processes, on free loopback ports. The benchmarks use them too."""

import contextlib
import glob
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import quote

import httpx
import psutil
import psycopg

from critlab import Client
from critlab.settings import Settings

ROOT = Path(__file__).parent.parent
CRITLAB = [sys.executable, "-m", "critlab"]
CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]


def find_program(name):
    debian = sorted(glob.glob("/usr/lib/postgresql/*/bin"))
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", *debian]))


def free_port():
    """A port that the system gives to nobody else for a minute, though a server may name it.

    The side that closes a connection first keeps its port in TIME_WAIT.
    """
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        with socket.create_connection(address):
            listener.accept()[0].close()
        return address[1]


def until(check, seconds=90):
    """The first truthy result. The deadline only ends a test that hangs; it measures nothing."""
    began, last = time.monotonic(), None
    while (waited := time.monotonic() - began) < seconds:
        try:
            if last := check():
                return last
        except (OSError, httpx.TransportError, psycopg.OperationalError) as error:
            last = error
        time.sleep(min(0.02 + waited / 10, 0.15))  # asking takes the CPU from what is awaited
    raise TimeoutError(f"still {last!r} after {seconds} s")


def listening(port):
    socket.create_connection(("127.0.0.1", port), 1).close()
    return True


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Process:
    def __init__(self, command, log, **options):
        self.command, self.log, self.options = list(map(str, command)), Path(log), options
        self.start()

    def start(self):
        with self.log.open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.popen = subprocess.Popen(
                self.command, start_new_session=True, **streams, **self.options
            )

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def children(self, containing=""):
        found = []
        with contextlib.suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self.popen.pid).children(recursive=True):
                with contextlib.suppress(psutil.NoSuchProcess):
                    found += [child] if containing in " ".join(child.cmdline()) else []
        return found

    def trainers(self):
        """Those that were started afresh, and the forks, which bear their parent's name."""
        parents = self.children("worker.fork_parent")
        forks = []
        for each in parents:
            with contextlib.suppress(psutil.NoSuchProcess):
                forks += [each] if each.parent() in parents else []
        return self.children("worker.trainer") + forks

    def send(self, number, with_children=False):
        for child in self.children() if with_children else []:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.send_signal(number)
        self.popen.send_signal(number)

    def stop(self, number=signal.SIGKILL, with_children=False):
        self.send(number, with_children)
        return self.popen.wait(90)


class Postgres:
    PASSWORD = "p%40ss%(word)s/x"

    def __init__(self, port=None, password=PASSWORD):
        self.folder, self.port = Path(tempfile.mkdtemp()), port or free_port()
        self.password = password
        user = {"user": "nobody", "cwd": self.folder} if os.geteuid() == 0 else {}
        (self.folder / "password").write_text(password)
        if user:  # Postgres refuses to run as root
            shutil.chown(self.folder, "nobody")
        data = self.folder / "data"
        setup = ["-U", "critlab", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync"]
        setup.append(f"--pwfile={self.folder / 'password'}")
        subprocess.run(
            [find_program("initdb"), data, *setup], check=True, capture_output=True, **user
        )
        command = [
            find_program("postgres"),
            "-D",
            data,
            "-h",
            "127.0.0.1",
            "-p",
            self.port,
            "-k",
            "",
        ]
        self.process = Process(command, self.folder / "log", **user)
        self.wait()

    def url(self, name):
        return f"postgresql://critlab:{quote(self.password, safe='')}@127.0.0.1:{self.port}/{name}"

    def wait(self):
        until(lambda: psycopg.connect(self.url("postgres")).close() or True)

    def new_database(self, name=None):
        name = name or f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def crash(self):
        self.process.stop(signal.SIGQUIT)  # no checkpoint: the next start replays its log

    def start(self):
        self.process.start()
        self.wait()

    def close(self):
        self.crash()
        shutil.rmtree(self.folder)


class Redis:
    """It saves nothing, so a restart is also a wipe."""

    def __init__(self, folder):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        command = [
            find_program("redis-server"),
            "--bind",
            "127.0.0.1",
            "--port",
            self.port,
            "--save",
            "",
        ]
        self.process = Process(command, folder / "redis.log", cwd=folder)
        until(lambda: listening(self.port))

    def close(self):
        self.process.stop()


class Share:
    """A link, to the share or to its bare mount point, which can be written to as well."""

    def __init__(self, folder):
        self.path, self.real, self.bare = folder / "artifacts", folder / "share", folder / "bare"
        self.real.mkdir()
        self.bare.mkdir()
        self.point_to(self.real)

    def point_to(self, target):
        link = self.path.with_suffix(".new")
        link.symlink_to(target)
        link.replace(self.path)


class Lab:
    """The processes of one critlab, which share their settings."""

    def __init__(self, folder, **settings):
        self.folder, self.port, self.processes = folder, free_port(), []
        self.url, self._closing = f"http://127.0.0.1:{self.port}", contextlib.ExitStack()
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("CRITLAB_")}
        self.env["PYTHONPATH"] = str(ROOT)
        defaults = {"url": self.url, "data_dir": folder / "data", "env_modules": "tests.lab_envs"}
        self.set(**defaults | {"threads": 1} | settings)
        self.client = Client(self.url, settings.get("token"))
        headers = {"Authorization": f"Bearer {settings['token']}"} if "token" in settings else {}
        self.http = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
        for process in self.processes:
            print(process.command[-3:], process.output[-3000:])

    def close(self):
        for process in self.processes:
            process.stop(with_children=True)
        self.client.close()
        self.http.close()
        self._closing.close()

    def set(self, **settings):
        self.env |= {f"CRITLAB_{name.upper()}": str(value) for name, value in settings.items()}

    def start(self, command, **env):
        log = self.folder / f"process-{len(self.processes)}.log"
        self.processes.append(Process(command, log, env=self.env | env, cwd=self.folder))
        return self.processes[-1]

    def serve(self, *arguments, command="serve", **env):
        process = self.start([*CRITLAB, command, "--port", self.port, *arguments], **env)
        self.wait()
        return process

    def serve_here(self):
        """The API in a thread, for a test that does nothing to it. That saves loading it again."""
        import uvicorn

        from critlab.api.app import create_app

        given = {k[8:].lower(): v for k, v in self.env.items() if k.startswith("CRITLAB_")}
        config = uvicorn.Config(create_app(Settings(**given)), port=self.port, log_config=None)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        self._closing.callback(thread.join)
        self._closing.callback(setattr, server, "should_exit", True)
        self.wait()

    def wait(self):
        until(lambda: self.http.get("session").is_success)

    def worker(self, slots=1, **env):
        process = self.start([*CRITLAB, "worker", "--slots", slots], **env)
        suffix = f"-{process.popen.pid}"
        until(lambda: any(each["name"].endswith(suffix) for each in self.workers()))
        return process

    def workers(self):
        return self.http.get("workers").json()["items"]

    def cli(self, *arguments, status=0, **env):
        command = [*CRITLAB, *map(str, arguments)]
        done = subprocess.run(
            command, env=self.env | env, cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        self.stderr = done.stderr
        return done.stderr if status and not done.stdout else done.stdout

    def when(self, run, check):
        """The run, once `check` holds for it."""
        return until(lambda: check(now := self.client.run(run)) and now)

    def ended(self, target):
        return self.client.wait(target, timeout=200, progress=False)

    def curves(self, run):
        metrics = self.client.metrics(run).items()
        kept = {name: s for name, s in metrics if not name.startswith(("time/", "system/"))}
        return {name: dict(zip(s["steps"], s["values"], strict=True)) for name, s in kept.items()}
