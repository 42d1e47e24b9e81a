import subprocess
import sys
from pathlib import Path

from tests.helpers import add_group
from tests.servers import Lab


def test_no_generated_request_gives_a_server_error(tmp_path, postgres):
    with Lab(tmp_path, database_url=postgres.new_database()) as lab:
        api = lab.serve()
        run, _ = add_group(lab.http, "s", "TD3", [1, 2], end=None)
        add_group(lab.http, "s", "TD3-MC", [3, 5])
        program = Path(sys.executable).with_name("schemathesis")
        command = [program, "run", f"{lab.url}/api/v1/openapi.json", "--url", lab.url]
        command += ["--checks", "not_a_server_error", "--seed", "0", "--max-examples", "10"]
        command += ["--phases", "examples,fuzzing", "--generation-database", "none", "--no-shrink"]
        command += ["--exclude-name", "POST /api/v1/code"]  # it cannot write a zip
        unknown = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert unknown.returncode == 0, unknown.stdout[-6000:]
        # Again with ids that exist, so that the requests get past the 404.
        run, _ = add_group(lab.http, "t", "TD3", [1, 2], end=None)
        add_group(lab.http, "t", "TD3-MC", [3, 5])
        known = f'[parameters]\n"path.run" = "{run}"\n"path.study" = "t"\n"query.runs" = "{run}"\n'
        (tmp_path / "schemathesis.toml").write_text(known)
        command += ["--include-path-regex", "[{]|compare", "--exclude-method", "DELETE"]
        found = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert found.returncode == 0, found.stdout[-6000:]
        assert "Traceback" not in api.output
