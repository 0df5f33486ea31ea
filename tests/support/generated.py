"""What is generated from the OpenAPI files: requests, by Schemathesis, and TypeScript's types.

Schemathesis sends the examples, each boundary from both sides, and a few random requests. With
OPENAPI_SECONDS it goes on for that long with more of those, and with chains of them along the links.
OPENAPI_SEED picks other ones.
"""

import json
import os
import shutil
import subprocess
import sys
from http.client import HTTPMessage
from pathlib import Path

from support.http import Reply
from support.programs import ROOT, environment

CONFIG = Path(__file__).with_name("schemathesis.toml")
SEED = os.environ.get("OPENAPI_SEED", "1")
SECONDS = int(os.environ.get("OPENAPI_SECONDS", 0))
IS_LONG = SECONDS > 0
EXTENT = [f"--max-time={SECONDS}"] if IS_LONG else ["--phases=examples,coverage,fuzzing", "--max-examples=5"]
PUTS_PER_SALE = 2 if IS_LONG else 40  # Creating a sale takes a lease, 100 ms.
PATIENCE_SECONDS = SECONDS + 300


def reply_in(entry):
    response, headers = entry["response"], HTTPMessage()
    for header in response["headers"]:
        headers[header["name"]] = header["value"]
    return Reply(response["status"], response["content"]["text"].encode(), headers)


def run_schemathesis(endpoint, token, targets, directory):
    """Fails unless Schemathesis's checks pass. Returns each request's method, target and reply."""
    record, log = (directory / f"{endpoint.api.name}.{suffix}" for suffix in ("har", "log"))
    command = [
        *(sys.executable, "-m", "schemathesis.cli", f"--config-file={CONFIG}", "run", endpoint.api.file),
        *(f"--url={endpoint.url}", f"--seed={SEED}", f"--report-har-path={record}", *EXTENT),
    ]
    variables = {
        "PYTHONPATH": ROOT / "tests",
        "HYPOTHESIS_STORAGE_DIRECTORY": ROOT / ".build/hypothesis",  # Its tables of Unicode are slow to make.
        "no_proxy": "*",
        "BEARER_TOKEN": token,
        "TARGETS": json.dumps(targets),
        "PUTS_PER_SALE": PUTS_PER_SALE,
    }
    with log.open("w") as output:
        result = subprocess.run(
            command,
            cwd=directory,
            env=environment(variables),
            stdout=output,
            stderr=output,
            timeout=PATIENCE_SECONDS,
        )
    assert result.returncode == 0, log.read_text()
    return [
        (entry["request"]["method"], entry["request"]["url"].removeprefix(endpoint.url), reply_in(entry))
        for entry in json.loads(record.read_text())["log"]["entries"]
    ]


def compile_typescript(project, apis, directory):
    """Installs a project's locked tools, generates NAME.d.ts for each API, and fails unless tsc passes."""

    def run(*command):
        result = subprocess.run(
            command, cwd=directory, capture_output=True, text=True, timeout=PATIENCE_SECONDS
        )
        assert result.returncode == 0, result.stdout + result.stderr

    shutil.copytree(project, directory, dirs_exist_ok=True)
    run("npm", "ci", "--include=dev", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund")
    for api in apis:
        run("node_modules/.bin/openapi-typescript", api.file, f"--output={api.name}.d.ts")
    run("node_modules/.bin/tsc", "--strict", "--noEmit", "--lib", "es2022", *directory.glob("*.ts"))
