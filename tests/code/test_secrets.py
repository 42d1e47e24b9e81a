"""No credential leaves with a snapshot. Every key here is made up as the test runs."""

import bz2
import contextlib
import gzip
import hashlib
import io
import json
import lzma
import random
import string
import tarfile
import zipfile

import pytest
from starlette.testclient import TestClient

from critlab import InvalidInput, StudySpec
from critlab.api.app import create_app
from critlab.caller import Caller
from critlab.code import secrets
from critlab.code.archive import Origin, Snapshot, SourceFile
from critlab.code.packing import STUDY_FIELDS, collect
from critlab.settings import Settings
from critlab.studies.operations import code as operations
from tests.code.helpers import commit_all, git, write
from tests.helpers import get, need_program, post


def noise(length, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(letters, k=length))


HEX = noise(40, "0123456789abcdef")
GITHUB = "ghp" + "_" + noise(36)
PRIVATE = "-----BEGIN " + "OPENSSH PRIVATE KEY-----"
KEYS = [
    ('client = Github("{}")', GITHUB),
    ("id = '{}'", "AK" + "IA" + noise(16, string.ascii_uppercase)),
    ("aws_secret_access_key = {}", noise(19) + "/" + noise(20)),
    ('wandb.login(key="{}")', HEX),
    ('os.environ["WANDB_API_KEY"] = "{}"', HEX),
    ("export WANDB_API_KEY={}", HEX),
    ("wandb login {}", HEX),
    ("login('{}')", "hf" + "_" + noise(34, string.ascii_letters)),
    ("Anthropic('{}')", "sk-" + "ant-api03-" + noise(80)),
    ("url = 'postgresql://ada:{}@db/runs'", noise(12)),
    ("api_key: {}", noise(25)),
    ("python train.py --api-key {}", noise(32)),
    ('PASSWORD = "{}"', "tr0ub4" + "dor&3"),
    ("slack('{}')", "xox" + "b-123456789012-123456789012-" + noise(24)),
    ("{}", PRIVATE),
]
HARMLESS = f"""
commit = "{HEX}"
git+https://github.com/lab/repo@{HEX}
torch==2.1 --hash=sha256:{hashlib.sha256().hexdigest()}
"integrity": "sha512-{noise(86)}=="
wandb.init(project="rl", id="{noise(8)}", notes="{HEX}")
key = jax.random.PRNGKey(0); cache_key = "{HEX}"
api_key = os.environ["WANDB_API_KEY"]
token = tokenizer_for_gpt2_medium(text); pad_token = "xlm-roberta-base-v2-special"
export WANDB_API_KEY=<your key>  HF_TOKEN=hf_{"x" * 34}
postgresql://user:password@host  redis://:${{PASSWORD}}@host  http://localhost:8000/@me
"image/png": "{noise(500)}AK{"IA"}{"Q" * 16}{noise(500)}"
"""
CREDENTIAL_FILES = [
    *(".netrc", "id_rsa", ".ssh/config", "keys/deploy.pem", ".aws/credentials"),
    *(".git-credentials", ".pypirc", ".env"),
]


def snapshot_of(files, **origin):
    return Snapshot({k: SourceFile(v.encode()) for k, v in files.items()}, Origin(**origin))


@pytest.mark.parametrize(("line", "key"), KEYS, ids=[line for line, _ in KEYS])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_key_is_refused_by_its_line_and_never_repeated(tmp_path, line, key, encoding):
    text = f"# é\r\n\r\n{line.format(key)}"
    (tmp_path / "train.py").write_bytes(text.encode(encoding))
    with pytest.raises(InvalidInput, match=r"train\.py:3 holds") as refusal:
        collect(tmp_path)
    assert key not in str(refusal.value)
    assert key[-10:] not in secrets.masked(text)
    (tmp_path / "train.py").write_bytes(f"{text}  # {secrets.PRAGMA}\n".encode(encoding))
    assert list(collect(tmp_path).files) == ["train.py"]


def zip_of(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tar_of(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def refusal_of(content, name="old"):
    return secrets.first_secret(Snapshot({name: SourceFile(content)}))


SOURCE = f"{'#' * 99}\nkey = '{GITHUB}'\n".encode()
CONTAINERS = {
    "gzip": (gzip.compress, "old:2 holds"),
    "bzip2": (bz2.compress, "old:2 holds"),
    "xz": (lzma.compress, "old:2 holds"),
    "a gzip's second part": (lambda x: gzip.compress(b"\n") + gzip.compress(x), "old:3 holds"),
    "a gzip that is cut short": (lambda x: gzip.compress(x)[:-8], "old:2 holds"),
    "zip": (lambda x: zip_of({"src/": b"", "src/a.py": x}), "src/a.py:2 in old holds"),
    "a zip after a program": (lambda x: b"#!/bin/sh\n" + zip_of({"a": x}), "a:2 in old holds"),
    "tar": (lambda x: tar_of({"a.py": x}), "a.py:2 in old holds"),
    "a zip in a tar.gz": (
        lambda x: gzip.compress(tar_of({"in.zip": zip_of({"a.py": x})})),
        "a.py:2 in in.zip in old holds",
    ),
}


@pytest.mark.parametrize(("pack", "where"), CONTAINERS.values(), ids=CONTAINERS)
def test_a_key_is_found_inside_an_archive(tmp_path, pack, where):
    assert refusal_of(pack(HARMLESS.encode())) is None
    (tmp_path / "old").write_bytes(pack(SOURCE))
    with pytest.raises(InvalidInput, match=where) as refusal:
        collect(tmp_path)
    assert str(refusal.value).count(" holds what") == 1
    assert GITHUB not in str(refusal.value)
    assert "old" in collect(write(tmp_path, {".not-secret": "old"})).files


def test_a_credential_file_inside_an_archive_is_refused():
    assert refusal_of(tar_of({"./.netrc": b"x"})) == "./.netrc in old is a credential file."
    assert "a credential file" in refusal_of(gzip.compress(b"x"), ".netrc.gz")
    assert refusal_of(zip_of({".aws/": b""})) is None


def test_an_archive_that_cannot_be_checked_within_the_limits_is_refused(monkeypatch):
    monkeypatch.setattr("critlab.code.containers.UNPACKED_BYTES", 2**20)
    monkeypatch.setattr("critlab.code.containers.UNPACKED_FILES", 20)
    deep = b"x"
    for _ in range(6):
        deep = gzip.compress(deep)
    half = SourceFile(gzip.compress(bytes(600_000)))
    assert refusal_of(half.content) is None
    assert "past 1 MiB" in secrets.first_secret(Snapshot({"a": half, "b": half}))
    assert "past 20 files" in refusal_of(zip_of(dict.fromkeys(string.ascii_letters, b"")))
    assert "past 20 files" in refusal_of(tar_of(dict.fromkeys(string.ascii_letters, b"")))
    assert "more than 5 deep" in refusal_of(deep)
    assert "by deflate" in refusal_of(zip_of({"a": b"x"}, zipfile.ZIP_BZIP2))


def test_a_damaged_archive_is_no_error():
    chance = random.Random(0)
    for pack, _ in CONTAINERS.values():
        whole = pack(b"text\n" * 9).rstrip(b"\0")
        for _ in range(40):
            at = chance.randrange(len(whole))
            for damaged in (whole[:at], whole[:at] + chance.randbytes(1) + whole[at + 1 :]):
                assert "holds" not in (refusal_of(damaged) or "")


def test_hashes_lock_files_and_placeholders_pass():
    assert secrets.first_secret(snapshot_of({"notes.txt": HARMLESS})) is None
    assert secrets.masked({"a": [HARMLESS, 1]}) == {"a": [HARMLESS, 1]}


def test_a_key_and_its_pragma_are_found_across_the_parts_of_a_large_file(monkeypatch):
    monkeypatch.setattr(secrets, "_PART", 5000)
    for lines in range(9920, 10_010, 9):
        text = "\n" * lines + GITHUB
        assert f"a:{lines + 1} holds" in secrets.first_secret(snapshot_of({"a": text}))
        assert secrets.first_secret(snapshot_of({"a": f"{text}  # {secrets.PRAGMA}"})) is None


def test_a_key_is_found_wherever_it_stands_in_a_long_line():
    for before in range(0, 2000, 37):
        line = "ghp_ " * (before // 5) + " " * (before % 5) + GITHUB + " ghp_" * 400
        assert secrets.first_secret(snapshot_of({"a.json": line}))


@pytest.mark.parametrize("in_git", [False, True])
def test_credential_files_are_left_out_and_named(tmp_path, caplog, in_git):
    home = write(tmp_path / "home", {".aws/config": "x"})
    folder = write(tmp_path / "code", dict.fromkeys([*CREDENTIAL_FILES, "id_rsa_test.py"], "x"))
    (folder / "cloud").symlink_to(home / ".aws")
    if in_git:
        need_program("git")
        commit_all(folder)
    assert list(collect(folder).files) == ["id_rsa_test.py"]
    assert all(name in caplog.text for name in [*CREDENTIAL_FILES, "cloud/config"])


def test_files_can_be_declared_no_secret(tmp_path):
    files = {"ca.pem": "x", "tests/data.json": GITHUB, ".not-secret": "\ufeffca.pem\r\ntests/\r\n"}
    assert set(collect(write(tmp_path, files)).files) == set(files)


def test_a_key_that_was_just_removed_is_in_no_diff(tmp_path):
    need_program("git")
    body = noise(64)
    files = {
        "a.py": f"KEY = '{GITHUB}'\n",
        "b.py": f"'''{PRIVATE}\n{body}\n'''\n",
        "c.py": "x = 1\n",
    }
    commit_all(write(tmp_path, files))
    diff = collect(write(tmp_path, dict.fromkeys(files, "x = 2\n"))).origin.diff
    assert "-x = 1\n+x = 2" in diff
    assert GITHUB not in diff
    assert body not in diff


@pytest.mark.parametrize(
    "method",
    [
        {"command": "env WANDB_API_KEY=abcdef python train.py"},
        {"command": f"python train.py --token {GITHUB}"},
        {"command": "python train.py", "config": {"wandb_key": HEX}},
    ],
)
def test_a_key_in_a_command_or_a_setting_is_refused(method):
    with pytest.raises(InvalidInput, match=r"methods\.0\..*worker's environment"):
        secrets.check_spec({"methods": [method]})
    secrets.check_spec({"methods": [method | {"command": f"python a.py # {secrets.PRAGMA}"}]})
    secrets.check_spec({"command": f"env MAX_TOKEN=4096 python a.py --commit {HEX}", "code": HEX})


def test_exclude_leaves_out_tracked_files_and_their_changes(tmp_path):
    need_program("git")
    commit_all(write(tmp_path, {"a.py": "", "docs/a.md": "1", "lib/v.mp4": "", "data/b": ""}))
    snapshot = collect(write(tmp_path, {"docs/a.md": "2"}), exclude=["docs", "*.mp4", "./data/**"])
    assert (list(snapshot.files), snapshot.origin.diff) == (["a.py"], "")


def test_the_fields_that_tell_a_study_file_are_a_study_s():
    assert StudySpec.model_fields.keys() <= STUDY_FIELDS


def test_a_checkout_that_git_refuses_gives_git_s_error(tmp_path, monkeypatch):
    need_program("git")
    commit_all(write(tmp_path, {"code/a.py": "", "code/private.txt": "", ".gitignore": "*.txt"}))
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    with pytest.raises(InvalidInput, match=r"dubious ownership"):
        collect(tmp_path / "code")


def test_an_empty_submodule_and_lfs_pointers_get_a_warning(tmp_path, caplog):
    need_program("git")
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    commit = commit_all(write(tmp_path, {"weights.pt": pointer}))
    git(tmp_path, "update-index", "--add", "--cacheinfo", f"160000,{commit},third/envs")
    (tmp_path / "third/envs").mkdir(parents=True)
    collect(tmp_path)
    assert "submodules are empty: third/envs" in caplog.text
    assert "LFS pointers, not the files: weights.pt" in caplog.text


def test_a_repository_with_no_commit_yet_is_packed(tmp_path):
    need_program("git")
    git(write(tmp_path, {"a.py": ""}), "init")
    git(tmp_path, "add", "a.py")
    assert collect(tmp_path).origin == Origin()


@pytest.fixture
def people(settings):
    """The API as its admin and as two others who may run code."""
    settings = Settings(data_dir=settings.data_dir, database_url=settings.database_url, token="t")
    with TestClient(create_app(settings), "http://localhost/api/v1") as admin:
        admin.headers["Authorization"] = "Bearer t"

        @contextlib.contextmanager
        def acting_as(name):
            admin.headers["Authorization"] = f"Bearer {tokens[name]}"
            yield
            admin.headers["Authorization"] = "Bearer t"

        tokens = {n: post(admin, "tokens", {"name": n, "run_code": True})["token"] for n in "ab"}
        yield admin, acting_as


def submit(api, name, code):
    method = {"command": "python a.py {seed} {env}"}
    return post(
        api, "studies", {"name": name, "code": code, "methods": [method], "envs": ["E"], "seeds": 2}
    )


def upload(api, files):
    return api.post("code", content=snapshot_of(files).to_zip()).json()["hash"]


def test_the_service_checks_what_bypasses_the_client(people):
    api, _ = people
    for snapshot, cause in [
        (snapshot_of({"a.py": GITHUB}), "a.py:1"),
        (snapshot_of({".netrc": "x"}), "credential file"),
        (snapshot_of({"a.py": ""}, commit=HEX, diff=f"-{GITHUB}\n"), "diff"),
    ]:
        refusal = api.post("code", content=snapshot.to_zip())
        assert (refusal.status_code, cause in refusal.text) == (422, True)
    run = {"command": f"python a.py {GITHUB}", "env": "E"}
    assert GITHUB not in json.dumps(post(api, "runs", run, status=422))
    outside = {"study": "s", "method": "m", "env": "E", "config": {"wandb_key": HEX, "lr": 1}}
    assert post(api, "runs/external", outside)["spec"] == {"wandb_key": "[secret]", "lr": 1}


def test_a_snapshot_goes_with_its_last_run(people):
    api, _ = people
    code, unused = upload(api, {"a.py": ""}), upload(api, {"b.py": ""})
    submit(api, "one", code)
    runs = submit(api, "two", code)["run_ids"]
    for path in ("studies/one", f"runs/{runs[0]}", "studies/two"):
        assert api.get(f"code/{code}/archive").is_success
        assert api.delete(path).is_success
    assert api.get(f"code/{code}").status_code == 404
    assert not api.app.state.service.artifacts.paths(f"code/{code}")
    assert api.get(f"code/{unused}/archive").is_success


def test_only_its_owner_deletes_a_snapshot_and_only_once_its_runs_have_ended(people):
    api, acting_as = people
    with acting_as("a"):
        submit(api, "s", code := upload(api, {"a.py": ""}))
        assert api.delete(f"code/{code}").status_code == 409
        post(api, "studies/s/cancel")
    with acting_as("b"):
        upload(api, {"a.py": ""})
        assert api.delete(f"code/{code}").status_code == 403
    with acting_as("a"):
        assert api.delete(f"code/{code[:8]}").status_code == 204
        assert api.get(f"code/{code}/archive").status_code == 404
        assert api.get(f"code/{upload(api, {'a.py': ''})}/archive").is_success


def test_an_unchecked_snapshot_reaches_no_reader_and_no_bundle(people):
    api, acting_as = people
    service = api.app.state.service
    old = snapshot_of({"a.py": f"key = '{GITHUB}'"}, commit=HEX, diff=f"+{GITHUB}\n")
    submit(api, "old", code := operations.add(service.database, service.artifacts, Caller(), old))
    with acting_as("b"):
        assert GITHUB not in get(api, f"code/{code}")["diff"]
        assert "a.py:1" in api.get(f"code/{code}/archive").json()["message"]
    assert api.get(f"code/{code}/archive").is_success
    with zipfile.ZipFile(io.BytesIO(api.get("studies/old/export?format=bundle").content)) as bundle:
        assert not [name for name in bundle.namelist() if name.startswith("code/")]
        assert b"a.py:1" in bundle.read("README.md")
