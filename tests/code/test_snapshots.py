import io
import stat
import struct
import tracemalloc
import zipfile

import pytest

from critlab import InvalidInput, limits
from critlab.code.archive import Snapshot, SourceFile
from critlab.code.manifest import check_method, describe
from critlab.code.packing import collect, pack
from tests.code.helpers import commit_all, git, write
from tests.helpers import need_program

STUDY = "name: a\ncode: .\nmethods: [TD3]\nenvs: [Hopper-v5]\n"
CODE = {
    "train.py": "import lib.nets\n",
    "lib/nets.py": "WIDTH = 1\n",
    "lib/é b.py": "",
    "lib/.gitignore": "!keep.log\n",
    "lib/keep.log": "",
    "hyper.yaml": "methods: [a]\nenvs: [b]\nlearning_rate: 1\n",
    ".gitignore": "*.log\nruns/\n",
}
NOT_CODE = {
    "study.yaml": STUDY,
    "more/other.json": '{"name": "b", "methods": ["SAC"], "envs": ["Ant-v5"]}',
    "one.yaml": "code: .\ncommand: python train.py\nenv: x\n",
    ".env": "SECRET=1\n",
    "lib/.env.local": "SECRET=1\n",
    "critlab-data/token": "secret",
    "elsewhere/critlab.db": "",
    "elsewhere/token": "secret",
    "env/pyvenv.cfg": "",
    "env/lib/torch.py": "",
    "lib/__pycache__/nets.pyc": "",
    "lib/old.log": "",
    "runs/1/events": "",
}


@pytest.fixture(params=["no git", "git", "a folder that git ignores"])
def folder(request, tmp_path):
    folder = write(tmp_path / "code", CODE | NOT_CODE)
    if request.param != "no git":
        need_program("git")
        commit_all(write(tmp_path, {".gitignore": "" if request.param == "git" else "code/"}))
    return folder


def test_code_is_packed_and_the_rest_left_out(folder, tmp_path):
    snapshot = Snapshot.from_zip(pack(folder, folder / "study.yaml"))
    assert set(snapshot.files) == set(CODE)
    snapshot.write_to(tmp_path / "copy")
    assert {name: (tmp_path / "copy" / name).read_text() for name in CODE} == CODE


def test_the_hash_follows_the_code_and_nothing_else(tmp_path):
    need_program("git")
    hashes = [collect(write(tmp_path, CODE)).hash()]
    commit_all(write(tmp_path, NOT_CODE))
    write(tmp_path, {"study.yaml": STUDY + "seeds: 9\n", "new.yml": STUDY})
    assert collect(tmp_path).hash() == hashes[0]
    for change in (
        lambda: write(tmp_path, {"lib/nets.py": "WIDTH = 2\n"}),
        lambda: write(tmp_path, {"untracked.py": ""}),
        lambda: (tmp_path / "untracked.py").rename(tmp_path / "renamed.py"),
        lambda: (tmp_path / "train.py").chmod(0o755),
    ):
        change()
        assert collect(tmp_path).hash() not in hashes
        hashes.append(collect(tmp_path).hash())


def test_the_origin_has_the_commit_and_the_changes_but_no_secret(tmp_path):
    need_program("git")
    folder = write(tmp_path / "code", CODE | NOT_CODE | {"gone.py": "", "lib/.env": "SECRET=1\n"})
    commit = commit_all(tmp_path)
    write(folder, {"lib/nets.py": "WIDTH = 2\n", ".env": "SECRET=2\n", "new.py": ""})
    git(folder, "rm", "gone.py", "lib/.env")
    origin = Snapshot.from_zip(pack(folder)).origin
    assert (origin.commit, origin.untracked) == (commit, ["new.py"])
    assert "-WIDTH = 1\n+WIDTH = 2" in origin.diff
    assert "gone.py" in origin.diff
    assert "SECRET" not in origin.diff


def test_links_and_inner_repositories_are_packed_as_their_files(folder, tmp_path):
    need_program("git")
    write(tmp_path, {"common/tools.py": "x = 1"})
    commit_all(write(folder / "vendored", {"a.py": "", "a.tmp": "", ".gitignore": "*.tmp"}))
    links = {"common": "../common", "loop": ".", "broken": "nowhere", "secrets": ".env"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    files = collect(folder).files
    assert set(files) - set(CODE) == {"common/tools.py", "vendored/a.py", "vendored/.gitignore"}
    assert files["common/tools.py"].content == b"x = 1"


def test_a_folder_past_a_limit_is_refused_with_what_weighs_most(tmp_path, monkeypatch):
    with (write(tmp_path, CODE) / "lib/replay.npy").open("w") as file:
        file.truncate(2**40)
    with pytest.raises(InvalidInput, match=r"limit of 64 MiB.*are lib/replay.npy \(1,048,576.0 M"):
        pack(tmp_path)
    monkeypatch.setattr(limits, "CODE_FILES", 5)
    with pytest.raises(InvalidInput, match=r"Most are in lib/ \(5\)"):
        pack(tmp_path)
    with pytest.raises(InvalidInput, match="not a folder"):
        pack(tmp_path / "missing")


def zipped(*names, mode=0o644, content=b"x", compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in names:
            member = zipfile.ZipInfo(name)
            member.external_attr = mode << 16
            archive.writestr(member, content, compression, 1)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (zipped("../a.py"), "not a plain path"),
        (zipped("a/../../b.py"), "not a plain path"),
        (zipped("/a.py"), "not a plain path"),
        (zipped("a\\b.py"), "not a plain path"),
        (zipped("a" * 300), "too long"),
        (zipped("a", mode=stat.S_IFLNK | 0o777), "a link"),
        (zipped("a", "a/b"), "also a file"),
        (zipped("a", compression=zipfile.ZIP_BZIP2), "deflate"),
        (zipped("a", ".critlab-origin.json"), "damaged"),
        (zipped(), "no files"),
        (zipped("a")[:-9], "not a whole zip"),
        (b"", "not a whole zip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_archive_of_anything_but_plain_files_is_refused(data, message):
    with pytest.raises(InvalidInput, match=message):
        Snapshot.from_zip(data)


def test_an_archive_never_unpacks_past_the_limit_whatever_it_says_of_its_size():
    size = limits.CODE_BYTES + 1
    honest = zipped("zeros", content=bytes(size))
    understated = honest.replace(struct.pack("<I", size), struct.pack("<I", 10))
    tracemalloc.start()
    for data, message in ((honest, "past the limit"), (understated, "not a whole zip")):
        with pytest.raises(InvalidInput, match=message):
            Snapshot.from_zip(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20


def manifest_of(files):
    return describe(Snapshot({name: SourceFile(text.encode()) for name, text in files.items()}))


BASES = {
    "src/base.py": "from critlab.reference import SAC as Soft\nclass Base(Soft): pass",
    "pkg/__init__.py": "from .inner import *",
    "pkg/inner.py": "import critlab.reference as ref\nclass Deep(ref.DDPG): pass",
    "cycle.py": "from src.mine import Mine as Other",
}


@pytest.mark.parametrize(
    ("source", "algo"),
    [
        ("from critlab.reference import TD3\nclass Mine(TD3): pass", "td3"),
        ("\ufeffimport critlab\r\nclass Mine(critlab.reference.TD3): pass\r\n", "td3"),
        ("from critlab import reference\nclass X: pass\nclass Mine(X, reference.SAC): pass", "sac"),
        ("from critlab.reference import *\nclass A(DDPG): pass\nclass Mine(A): pass", "ddpg"),
        ("from critlab.reference import TD3 as Mine\nclass Mine(Mine): pass", "td3"),
        ("from base import Base\nclass Mine(Base): pass", "sac"),
        ("from . import base\nclass Mine(base.Base): pass", "sac"),
        ("from base import Base as Mine", "sac"),
        ("import pkg\nParent = pkg.Deep\nif True:\n  class Mine(Parent): pass", "ddpg"),
        ("try:\n  from pkg.inner import Deep\nexcept: pass\nclass Mine(Deep): pass", "ddpg"),
        ("from stable_baselines3 import TD3\nclass Mine(TD3): pass", None),
        ("from cycle import Other\nclass Mine(Other): pass", None),
        ("class Mine: pass", None),
    ],
)
def test_an_agent_s_algorithm_is_found_however_it_is_imported(source, algo):
    manifest = manifest_of(BASES | {"src/mine.py": source})
    assert check_method(manifest, {"agent": "./src/mine.py:Mine"}) == algo


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"agent": "mien.py:Mine"}, "no file mien.py. Did you mean 'mine.py'"),
        ({"agent": "mine.py:Mien"}, "no class Mien. Did you mean 'Mine'"),
        ({"agent": "bad.py:Mine"}, r"not valid Python: .*\(line 2\)"),
        ({"command": "python -u mien.py --seed {seed}"}, "no file mien.py"),
        ({"command": "bash ../run.sh"}, "no file ../run.sh"),
        ({"command": "python mine.py", "requirements": "needs.txt"}, "no file needs.txt"),
        ({"command": "./run.sh"}, "chmod"),
        ({"command": "python mine.py out.py"}, None),
        ({"command": "python -m some.package"}, None),
        ({"command": "python {config.script}"}, None),
        ({"command": "julia train.jl"}, None),
    ],
)
def test_a_missing_file_or_class_is_refused_at_submit(entry, message):
    manifest = manifest_of({"mine.py": "class Mine: pass", "bad.py": "\nclass (", "run.sh": ""})
    if message:
        with pytest.raises(InvalidInput, match=message):
            check_method(manifest, entry)
    else:
        assert check_method(manifest, entry) is None
