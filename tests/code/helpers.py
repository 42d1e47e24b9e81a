import json
import shutil
import subprocess
import textwrap


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
    return folder


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    command = ["git", *identity, "-c", "commit.gpgsign=false", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def commit_all(folder):
    git(folder, "init")
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", "A commit")
    return git(folder, "rev-parse", "HEAD").strip()


def submit(lab, folder, **study):
    """The study's runs. The folder is gone before any of them has started its code."""
    base = {"name": folder.parent.name, "code": ".", "envs": ["Pendulum-v1"], "seeds": 1}
    (folder / "study.json").write_text(json.dumps(base | study))
    submitted = lab.client.submit(folder / "study.json")
    shutil.rmtree(folder)
    return lab.client.runs(study=submitted)


def output(lab, run):
    return lab.http.get(f"runs/{run['id']}/log").text
