"""The alerts and the dashboard, against a real Prometheus that scrapes the stack."""

import json
import re
import subprocess
from urllib.parse import urlencode

import pytest
import yaml

from support.http import Endpoint
from support.programs import ROOT, free_addresses
from support.sale import rule
from support.timing import eventually
from support.tools import output_of

MONITORING = ROOT / "deploy/monitoring"
GROUPS = yaml.safe_load((MONITORING / "alerts.yml").read_text())["groups"]
ALERTS = [alert for group in GROUPS for alert in group["rules"]]
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
GRAFANA_VARIABLES = {"$namespace": "shop", "$__rate_interval": "1m", "$__range": "30m"}

SELECTOR = re.compile(r"\b(seckill_\w+|up)\b(?:\{([^}]*)\})?")
MATCHER = re.compile(r'(\w+)(?:=~|!=|=)"([^"]*)"')
GROUPING = re.compile(r"\b(?:by|on|ignoring) \(([^)]*)\)")
PLACEHOLDER = re.compile(r"\{\{(?: \$labels\.)?(\w+) ?\}\}")


class Prometheus(Endpoint):
    def ask(self, route, **parameters):
        return self.get(f"/api/v1/{route}?{urlencode(parameters)}").expect(200)["data"]

    def query(self, expression):
        return [sample["metric"] for sample in self.ask("query", query=expression)["result"]]

    def knows(self, expression):
        try:
            return bool(self.query(expression))
        except ConnectionError:
            return False

    def check(self, expression, text):
        """The expression runs, and each metric, label and value in it exists; so do the labels in `text`."""
        self.query(expression)
        labels = set()
        for metric, matchers in SELECTOR.findall(expression):
            # A scrape that outlasts the short interval fails, which hides all its series until the next.
            series = self.query(f"last_over_time({metric}[5m])")
            assert series, f"no {metric}"
            labels.update(*series)
            for label, values in MATCHER.findall(matchers):
                assert set(values.split("|")) <= {each.get(label) for each in series}, expression
        groupings = [set(names.split(", ")) for names in GROUPING.findall(expression)]
        assert labels >= set().union(*groupings), expression
        kept = groupings[0] if " by (" in expression else labels
        assert kept >= set(PLACEHOLDER.findall(text)), text


def configuration(stack):
    """The shipped one, with the stack's addresses, in a namespace."""
    config = yaml.safe_load((MONITORING / "prometheus.yml").read_text())
    config["global"]["scrape_interval"] = "200ms"
    config["rule_files"] = [str(MONITORING / name) for name in config["rule_files"]]
    programs = (stack.gateway_operations, stack.worker_operations)
    for job, (port, *_) in zip(config["scrape_configs"], programs, strict=True):
        job["static_configs"] = [
            {"targets": [port.url.removeprefix("http://")], "labels": {"namespace": "shop"}}
        ]
    return yaml.safe_dump(config)


@pytest.fixture(scope="module", autouse=True)
def starting_prometheus(stack, tmp_path_factory):
    """It scrapes nothing in its first 5 s, which the tests that do not need it make use of."""
    directory = tmp_path_factory.mktemp("prometheus")
    (directory / "config.yml").write_text(configuration(stack))
    address, _ = free_addresses()
    flags = ["--config.file=config.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    with (directory / "log").open("w") as log:
        process = subprocess.Popen(["prometheus", *flags], cwd=directory, stdout=log, stderr=log)
    yield Prometheus(f"http://{address}")
    process.kill()
    process.wait()


@pytest.fixture
def prometheus(starting_prometheus, stack, new_sale):
    """Once it has every metric, of which one exists only while buyers look at a sale that has `min_rate`."""
    sale = new_sale(limits=[rule("sale", size=100, seconds=1, min_rate=10)])
    everything = "seckill_sale_rate and on () seckill_consumer_lag"
    eventually(lambda: sale.public(via=stack.gateway) and starting_prometheus.knows(everything))
    return starting_prometheus


def test_promtool_finds_no_fault_in_either_programs_metrics(stack):
    for port in (stack.gateway_operations[0], stack.worker_operations[0]):
        output_of("promtool", "check", "metrics", stdin=port.get("/metrics").body)


def test_promtool_finds_no_fault_in_the_rules():
    output_of("promtool", "check", "config", "--lint-fatal", MONITORING / "prometheus.yml")
    output_of("promtool", "check", "rules", "--lint-fatal", MONITORING / "alerts.yml")


def test_the_alerts_fire_when_they_should_and_only_then():
    output_of("promtool", "test", "rules", MONITORING / "alerts.test.yml")


@pytest.mark.parametrize("path", ["deploy/monitoring/alerts.test.yml", "docs/monitoring.md"])
def test_every_alert_is_tested_and_explained(path):
    named = re.findall(r"\bSeckill[A-Z]\w+", (ROOT / path).read_text())

    assert set(named) == {alert["alert"] for alert in ALERTS}


def test_the_outboxs_alert_and_panel_have_the_activity_log(prometheus):
    def sinks_in(expression):
        return {series["sink"] for series in prometheus.query(expression)}

    (alert,) = (each["expr"] for each in ALERTS if each["alert"] == "SeckillOutboxLate")
    (panel,) = (each["expr"] for each in TARGETS if "seckill_outbox_oldest_seconds" in each["expr"])

    for expression in (alert.partition(" > ")[0], panel.replace("$namespace", "shop")):
        eventually(lambda expression=expression: "activity" in sinks_in(expression))


def test_all_that_the_alerts_and_the_dashboard_name_exists(prometheus):
    for alert in ALERTS:
        prometheus.check(alert["expr"], alert["annotations"]["summary"])

    for target in TARGETS:
        expression = re.sub(r"\$\w+", lambda variable: GRAFANA_VARIABLES[variable[0]], target["expr"])
        prometheus.check(expression, target.get("legendFormat", ""))
        eventually(lambda expression=expression: prometheus.query(expression))  # A rate needs two samples.

    _, namespaces = DASHBOARD["templating"]["list"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", namespaces["query"]).groups()
    assert prometheus.ask(f"label/{label}/values", **{"match[]": metric}) == ["shop"]
