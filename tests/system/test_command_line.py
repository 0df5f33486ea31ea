"""Help, versions, and settings from variables, flags and files."""

import re

import pytest

from support.programs import GATEWAY, WORKER, run

BAD_USAGE = 2
both_programs = pytest.mark.parametrize("program", [GATEWAY, WORKER])
their_secrets = pytest.mark.parametrize(
    ("program", "secret"), [(GATEWAY, "SECKILL_JWT_SECRET"), (WORKER, "SECKILL_ADMIN_TOKEN")]
)


@both_programs
def test_the_version_needs_no_settings(program):
    result = run(program, "--version", settings={})

    assert result.returncode == 0
    assert re.fullmatch(rf"{program} \d+\.\d+\.\d+\n", result.stdout)


@their_secrets
def test_help_lists_the_settings_and_shows_no_secret(stack, program, secret):
    result = run(program, "--help", settings=stack.settings)

    assert result.returncode == 0
    for name in (secret, "SECKILL_REDIS_URL", "SECKILL_KAFKA_BROKERS", "--listen", "--max-connections"):
        assert name in result.stdout
    assert stack.settings[secret] not in result.stdout


@both_programs
@pytest.mark.parametrize("argument", ["--colour", "dance"])
def test_an_unknown_argument_is_named(stack, program, argument):
    result = run(program, argument, settings=stack.settings)

    assert result.returncode == BAD_USAGE
    assert argument in result.stderr


@pytest.mark.parametrize(
    ("program", "name", "value"),
    [
        (GATEWAY, "SECKILL_THREADS", "two"),
        (GATEWAY, "SECKILL_MAX_IN_FLIGHT", "0"),
        (GATEWAY, "SECKILL_REDIS_TIMEOUT_MS", "2s"),
        (GATEWAY, "SECKILL_LISTEN", "127.0.0.1:99999"),
        (GATEWAY, "SECKILL_REDIS_URL", "http://127.0.0.1"),
        (WORKER, "SECKILL_LOG_LEVEL", "loud"),
        (WORKER, "SECKILL_MAX_CONNECTIONS", "-1"),
    ],
)
def test_a_bad_setting_stops_the_start_and_is_named(stack, program, name, value):
    result = run(program, settings=stack.settings | {name: value})

    assert result.returncode == BAD_USAGE
    assert name in result.stderr


@their_secrets
@pytest.mark.parametrize("value", [None, "hunter2"], ids=["missing", "short"])
def test_a_secret_has_no_default_and_must_be_long(stack, program, secret, value):
    result = run(program, settings=stack.settings | {secret: value})

    assert result.returncode == BAD_USAGE
    assert secret in result.stderr
    assert "hunter2" not in result.stderr


def test_a_flag_wins_over_its_variable(stack, sale, launch):
    gateway = launch(GATEWAY, "--jwt-secret", stack.jwt_secret, SECKILL_JWT_SECRET="x" * 32)

    assert sale.buy("ann", via=gateway.api).outcome == 202


def test_a_secret_may_come_from_a_file_that_ends_in_a_newline(stack, sale, launch, tmp_path):
    file = tmp_path / "secret"
    file.write_text(stack.jwt_secret + "\n")

    gateway = launch(GATEWAY, SECKILL_JWT_SECRET=None, SECKILL_JWT_SECRET_FILE=file)

    assert sale.buy("ann", via=gateway.api).outcome == 202


@their_secrets
def test_a_missing_secret_file_is_named(stack, tmp_path, program, secret):
    result = run(program, settings=stack.settings | {secret: None, f"{secret}_FILE": tmp_path / "absent"})

    assert result.returncode == BAD_USAGE
    assert f"{secret}_FILE" in result.stderr


@both_programs
def test_a_port_that_is_taken_stops_the_start(stack, program):
    taken = stack.merchant.url.removeprefix("http://")

    result = run(program, settings=stack.settings | {"SECKILL_LISTEN": taken})

    assert result.returncode == 1
    assert taken in result.stderr
