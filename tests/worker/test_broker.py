import contextlib
import subprocess

from critlab.dispatch import Broker
from critlab.settings import Settings
from tests.helpers import need_program
from tests.servers import Process, free_port, listening, until


def test_a_rediss_broker_is_trusted_only_with_a_known_certificate_for_its_name(tmp_path):
    port, key, certificate = free_port(), tmp_path / "key.pem", tmp_path / "lab ca.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab"
    request += " -addext subjectAltName=IP:127.0.0.1"
    made = [need_program("openssl"), *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(made, check=True, capture_output=True)
    command = [need_program("redis-server"), "--bind", "127.0.0.1", "--port", 0, "--save", ""]
    command += ["--tls-port", port, "--tls-auth-clients", "no"]
    command += ["--tls-cert-file", certificate, "--tls-key-file", key]

    def problem(host, query=""):
        return Broker(Settings(broker_url=f"rediss://{host}:{port}/0{query}")).problem()

    with contextlib.ExitStack() as stack:
        stack.callback(Process(command, tmp_path / "log", cwd=tmp_path).stop)
        until(lambda: listening(port))
        assert "certificate verify failed" in problem("127.0.0.1")
        assert problem("127.0.0.1", f"?ssl_ca_certs={certificate}") is None
        assert "mismatch" in problem("localhost", f"?ssl_ca_certs={certificate}")
        assert problem("127.0.0.1", "?ssl_cert_reqs=none") is None
