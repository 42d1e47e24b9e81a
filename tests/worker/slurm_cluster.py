"""A real Slurm of one node, on loopback, with no accounting."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.helpers import need_program
from tests.servers import Process, free_port, until


class SlurmCluster:
    def __init__(self):
        programs = {name: need_program(name) for name in ("munged", "slurmctld", "slurmd")}
        self.folder = folder = Path(tempfile.mkdtemp(prefix="slurm-"))  # a socket's path is short
        host, user = socket.gethostname().partition(".")[0], getpass.getuser()
        for name in ("state", "spool"):
            (folder / name).mkdir()
        (folder / "key").touch(0o600)
        (folder / "key").write_bytes(os.urandom(128))
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        settings = {
            "ClusterName": "test",
            "SlurmctldHost": f"{host}(127.0.0.1)",
            "CommunicationParameters": "NoInAddrAny,NoCtldInAddrAny",
            **{f"{daemon}Port": free_port() for daemon in ("Slurmctld", "Slurmd")},
            **{f"{daemon}PidFile": folder / f"{daemon}.pid" for daemon in ("Slurmctld", "Slurmd")},
            **dict.fromkeys(["SlurmUser", "SlurmdUser"], user),
            "AuthInfo": f"socket={folder}/socket",
            "StateSaveLocation": folder / "state",
            "SlurmdSpoolDir": folder / "spool",
            "ProctrackType": "proctrack/linuxproc",
            "TaskPlugin": "task/none",
            "MailProg": "/bin/true",
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_CPU",
            "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
            "SlurmdParameters": "config_overrides",
            "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=8000",
        }
        lines = [f"{name}={value}" for name, value in settings.items()]
        lines += ["PartitionName=main Nodes=ALL Default=YES MaxTime=60"]
        lines += ["PartitionName=closed Nodes=ALL State=DOWN"]
        (folder / "slurm.conf").write_text("\n".join([*lines, ""]))
        self.env = {"SLURM_CONF": str(folder / "slurm.conf")}
        files = [f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed")]
        munged = [
            programs["munged"],
            "--foreground",
            "--force",
            f"--socket={folder}/socket",
            *files,
        ]
        self._daemons = [Process(munged, folder / "munged.log")]
        until((folder / "socket").exists)
        for name in ("slurmctld", "slurmd"):
            log = folder / f"{name}.log"
            self._daemons.append(Process([programs[name], "-D"], log, env=os.environ | self.env))
        until(lambda: self.run("sinfo", "-h", "-p", "main", "-o", "%T", check=False) == "idle")

    def run(self, *command, check=True):
        environment = os.environ | self.env
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done.stdout.strip()

    def jobs(self, states="all"):
        """Each one's state, by its id."""
        listed = self.run("squeue", "-h", f"--states={states}", "-o", "%i %T").splitlines()
        return dict(sorted(map(str.split, listed), key=lambda job: int(job[0])))

    def clear(self):
        if active := self.jobs("PENDING,RUNNING"):
            self.run("scancel", *active)
        until(lambda: not self.jobs("PENDING,RUNNING,COMPLETING"))

    def close(self):
        try:
            self.clear()
        finally:
            for daemon in self._daemons[::-1]:
                daemon.stop(signal.SIGKILL, with_children=True)
            shutil.rmtree(self.folder)
