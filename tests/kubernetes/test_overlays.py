"""What the API server makes of the manifests, and whether their parts fit each other."""

import json
import shutil

import pytest
import yaml

from support.programs import ROOT

KUBERNETES = ROOT / "deploy/kubernetes"
DRY_RUN = ("apply", "--dry-run=server", "--validate=strict")


def render(plane, directory):
    return list(yaml.safe_load_all(plane.kubectl("kustomize", directory)))


def find(objects, kind, name):
    """Generated names go on with a hash."""
    (found,) = (
        each for each in objects if each["kind"] == kind and each["metadata"]["name"].startswith(name)
    )
    return found


def pod_of(objects, name):
    return find(objects, "Deployment", name)["spec"]["template"]["spec"]


def settings_of(objects, name):
    sources = pod_of(objects, name)["containers"][0]["envFrom"]
    maps = (find(objects, "ConfigMap", source["configMapRef"]["name"])["data"] for source in sources)
    return {setting: value for data in maps for setting, value in data.items()}


@pytest.fixture(scope="module")
def managed(plane):
    return render(plane, KUBERNETES / "managed")


@pytest.mark.parametrize("overlay", ["trial", "managed"])
def test_the_server_takes_an_overlay_without_a_warning(plane, overlay):
    taken = plane.kubectl(*DRY_RUN, "-k", KUBERNETES / overlay)

    assert "deployment.apps/seckill-gateway created (server dry run)" in taken


@pytest.mark.parametrize(
    ("kind", "path", "complaint"),
    [
        ("Deployment", "/spec/template/spec/hostNetwork", 'would violate PodSecurity "restricted'),
        ("Deployment", "/spec/misspelt", "misspelt"),
        ("ScaledObject", "/spec/misspelt", "misspelt"),
    ],
)
def test_the_server_would_notice_a_mistake(plane, customize, kind, path, complaint):
    patch = {"target": {"kind": kind}, "patch": json.dumps([{"op": "add", "path": path, "value": True}])}

    with pytest.raises(AssertionError, match=complaint):
        plane.kubectl(*DRY_RUN, "-k", customize("managed", patches=[patch]))


def test_the_server_takes_the_monitoring_whole(plane):
    monitoring = ROOT / "deploy/monitoring"
    manifests = plane.output_of(monitoring / "manifests", "prometheus")

    taken = json.loads(plane.kubectl("-n", "seckill", *DRY_RUN, "-o", "json", "-f", "-", stdin=manifests))

    rules, dashboard = (find(taken["items"], kind, "seckill") for kind in ("PrometheusRule", "ConfigMap"))
    assert rules["spec"] == yaml.safe_load((monitoring / "alerts.yml").read_text())
    assert dashboard["data"]["seckill.json"] == (monitoring / "dashboard.json").read_text()


def test_the_trial_needs_no_operator_and_brings_no_secret(plane):
    objects = render(plane, KUBERNETES / "trial")

    groups = {each["apiVersion"].rpartition("/")[0] for each in objects}
    assert groups <= {"", "apps", "autoscaling", "batch", "networking.k8s.io", "policy"}
    assert not {"Secret", "Ingress"} & {each["kind"] for each in objects}


@pytest.mark.parametrize("name", ["seckill-gateway", "seckill-worker"])
def test_a_pod_fits_its_settings(managed, name):
    pod, settings = pod_of(managed, name), settings_of(managed, name)
    (container,) = pod["containers"]
    ports = {port["name"]: f"0.0.0.0:{port['containerPort']}" for port in container["ports"]}
    (served,) = find(managed, "Service", name)["spec"]["ports"]
    drain_ms = int(settings["SECKILL_DRAIN_DELAY_MS"]) + int(settings["SECKILL_DRAIN_TIMEOUT_MS"])

    assert ports[served["targetPort"]] == settings["SECKILL_LISTEN"]
    for probe in ("readinessProbe", "livenessProbe"):
        assert ports[container[probe]["httpGet"]["port"]] == settings["SECKILL_OPS_LISTEN"]
    assert drain_ms < pod["terminationGracePeriodSeconds"] * 1000
    assert "replicas" not in find(managed, "Deployment", name)["spec"]


def test_only_the_buyer_api_is_exposed(managed):
    (rule,) = find(managed, "Ingress", "seckill")["spec"]["rules"]
    (path,) = rule["http"]["paths"]

    assert path["backend"]["service"] == {"name": "seckill-gateway", "port": {"name": "buyer"}}
    assert not any("type" in each["spec"] for each in managed if each["kind"] == "Service")


def test_keda_watches_both_lanes_under_any_prefix(plane, tmp_path):
    copy = shutil.copytree(KUBERNETES, tmp_path / "kubernetes")
    with (copy / "managed/shared.env").open("a") as settings:
        settings.write("SECKILL_PREFIX=eu-shop_2\n")

    objects = render(plane, copy / "managed")

    scaler = find(objects, "ScaledObject", "seckill-worker")["spec"]
    assert [
        (each["metadata"]["topic"], each["metadata"]["consumerGroup"]) for each in scaler["triggers"]
    ] == [
        ("eu-shop_2_requests", "eu-shop_2-workers"),
        ("eu-shop_2_requests_vip", "eu-shop_2-workers-vip"),
    ]
    assert scaler["maxReplicaCount"] <= int(
        settings_of(objects, "seckill-worker")["SECKILL_KAFKA_PARTITIONS"]
    )


def test_the_trial_gets_every_secret_that_it_reads_and_keeps_them(plane):
    objects = render(plane, KUBERNETES / "trial")

    def make_secrets():
        plane.output_of(KUBERNETES / "trial/make-secrets")
        return {each["metadata"]["name"]: each["data"] for each in plane.get("seckill", "secrets")["items"]}

    secrets = make_secrets()

    assert make_secrets() == secrets
    for name in ("seckill-gateway", "seckill-worker"):
        pod = pod_of(objects, name)
        (mount,), (volume,) = pod["containers"][0]["volumeMounts"], pod["volumes"]
        sources = (source["secret"] for source in volume["projected"]["sources"])
        keys = (key for source in sources if not source.get("optional") for key in secrets[source["name"]])
        read = {path for setting, path in settings_of(objects, name).items() if setting.endswith("_FILE")}
        assert read <= {f"{mount['mountPath']}/{key}" for key in keys}
    for name in ("redis", "postgres"):
        volume = find(objects, "StatefulSet", name)["spec"]["template"]["spec"]["volumes"][0]["secret"]
        assert volume["items"][0]["key"] in secrets[volume["secretName"]]
