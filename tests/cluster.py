"""infra/compose.yaml as processes on this machine: its commands and settings, at loopback addresses."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx
import yaml
from deployments import ended, free_ports, wait_for

from nodebench.servers import processes
from nodebench.servers.configuration import read_env_file
from nodebench.servers.processes import Service

INFRA = Path(__file__).parents[1] / "infra"
POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
MISSING = [name for name in ("redis-server", "weed") if not shutil.which(name)] + ["PostgreSQL"] * (
    not POSTGRES
)
WORKERS = ("worker-1", "worker-2")
WEED_PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


def generated_secrets():
    return runpy.run_path(str(INFRA / "generate_env.py"))["generate"]()


def compose(variables):
    """The Compose file with `${NAME}`, `${NAME:-default}` and `${NAME:?error}` filled in."""

    def value(match):
        name, operator, default = match.groups()
        return variables.get(name, default) if operator == ":-" else variables[name]

    text = json.dumps(yaml.safe_load((INFRA / "compose.yaml").read_text())).replace("0.0.0.0", "127.0.0.1")
    return json.loads(re.sub(r"\$\{(\w+)(:[-?])?([^}]*)\}", value, text))


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success
    return False


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        names = ("POSTGRES", "REDIS", "MLFLOW", "AIRFLOW", "SERVE", *WEED_PORTS)
        self.ports = dict(zip(names, map(str, free_ports(len(names))), strict=True))
        self.ports["S3"] = self.ports["s3.port"]
        addresses = {f"{name}_ADDRESS": f"127.0.0.1:{port}" for name, port in self.ports.items()}
        published = {f"{name}_PORT": self.ports[name] for name in ("MLFLOW", "AIRFLOW")}
        self._variables = generated_secrets() | addresses | published | {"SCHEDULE": "off"}
        self.file = compose(self._variables)
        # PostgreSQL refuses to run as root, and its user cannot enter pytest's folders.
        self._postgres_user = "postgres" if os.geteuid() == 0 else None
        self._postgres_folder = Path(tempfile.mkdtemp(prefix="nodebench-postgres-"))
        self._started = {}

    def environment(self, name):
        """The service's own settings, and a home that it shares with no other."""
        described = self.file["services"][re.sub(r"-\d$", "", name)]
        files = {
            key: value
            for file in described.get("env_file", [])
            for key, value in read_env_file(INFRA / file).items()
        }
        home = self.folder / name
        homes = {"NODEBENCH_HOME": str(home / "nodebench"), "AIRFLOW_HOME": str(home / "airflow")}
        # As in the image, but the kernels that this machine has compiled are kept.
        inside = {k: v for k, v in described["environment"].items() if k not in ("HOME", "NUMBA_CACHE_DIR")}
        return files | inside | homes | {"no_proxy": "127.0.0.1"}

    def service(self, name):
        return Service(name, self.folder / name)

    def start(self, name, *more_arguments, **more_environment):
        command = self.file["services"][re.sub(r"-\d$", "", name)]["command"]
        if name == "s3":
            command = ["weed", *command]
        command = [sys.executable if command[0] == "python" else command[0], *command[1:], *more_arguments]
        inherited = {
            key: value for key, value in os.environ.items() if not key.startswith(("NODEBENCH", "AIRFLOW"))
        }
        self._started[name] = self.service(name).start(
            command, inherited | self.environment(name) | more_environment
        )
        return self._started[name]

    def stop(self, *names):
        for name in names:
            self._started[name].terminate()  # Redis overwrites the environment that marks it
        processes.stop(map(self.service, names))
        for name in names:
            self._started.pop(name).wait()

    def kill(self, name):
        """As if its host had lost power."""
        processes.stop([self.service(name)], ask_first=False)
        self._started.pop(name).wait()

    def ended(self, command):
        """A command's output, or at once the log of a service that stopped meanwhile."""
        try:
            self.wait_for(lambda: command.poll() is not None)
        finally:
            command.kill()
        return ended(command)

    def wait_for(self, condition):
        def checked():
            for name, process in self._started.items():
                assert process.poll() in (None, 0), f"{name} stopped:\n{self.service(name).log_tail(40)}"
            return condition()

        wait_for(checked)

    def start_s3(self):
        ports = [f"-{name}={self.ports[name]}" for name in WEED_PORTS]
        self.start("s3", f"-dir={self.folder / 's3'}", *ports)
        self.wait_for(lambda: answers(f"http://127.0.0.1:{self.ports['S3']}/healthz"))

    def start_worker(self, name):
        self.start(name, "--celery-hostname", name)

    def serve(self, model):
        """Returns the service's address once it answers."""
        self.file = compose(self._variables | {"MODEL": model})
        self.start("serve", "--port", self.ports["SERVE"])
        url = f"http://127.0.0.1:{self.ports['SERVE']}"
        self.wait_for(lambda: answers(f"{url}/ping"))
        return url

    def _postgres(self, program, *arguments, **options):
        command = [POSTGRES / program, *arguments]
        subprocess.run(
            command, user=self._postgres_user, cwd=self._postgres_folder, check=True, text=True, **options
        )

    def _start_postgres(self):
        """What the image's entry point does."""
        login = self.file["services"]["postgres"]["environment"]
        user = f"--username={login['POSTGRES_USER']}"
        (self._postgres_folder / "password").write_text(login["POSTGRES_PASSWORD"])
        if self._postgres_user:
            shutil.chown(self._postgres_folder, self._postgres_user)
        self._postgres(
            "initdb", "-D", "data", user, "--pwfile=password", "--auth-host=scram-sha-256", "-EUTF8", "-N"
        )
        where = ["-h", str(self._postgres_folder), "-p", self.ports["POSTGRES"]]
        options = f"-h 127.0.0.1 -p {self.ports['POSTGRES']} -k {self._postgres_folder}"
        self._postgres("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options, "--timeout=300")
        self._postgres("psql", *where, user, "postgres", input=self.file["configs"]["databases"]["content"])

    def up(self):
        self.start("redis", "--bind", "127.0.0.1", "--port", self.ports["REDIS"])
        self._start_postgres()
        self.start_s3()
        self.start("mlflow", MLFLOW_PORT=self.ports["MLFLOW"])
        setup = self.start("setup")
        self.wait_for(lambda: setup.poll() == 0)
        self.start("api-server", AIRFLOW__API__PORT=self.ports["AIRFLOW"])
        self.start("scheduler")
        self.start("dag-processor")
        for name in WORKERS:
            self.start_worker(name)
        self.wait_for(lambda: answers(f"http://127.0.0.1:{self.ports['MLFLOW']}/health"))

    def down(self):
        self.stop(*self._started)
        if (self._postgres_folder / "data" / "postmaster.pid").exists():
            self._postgres("pg_ctl", "stop", "-D", "data", "--mode=immediate")
        shutil.rmtree(self._postgres_folder)
