import asyncio
import itertools
from types import SimpleNamespace

import pytest
from asyncua import ua
from asyncua.crypto.cert_gen import setup_self_signed_certificate
from asyncua.sync import Client
from cryptography.x509.oid import ExtendedKeyUsageOID

from millsight.control.steering import StandSignals
from millsight.plant.plc.links import check_links
from tests.plant.plc.peers import HOST, plant, publish, running, until


@pytest.fixture(scope="module")
def served():
    signals = {"source": "opcua", "strip": ["descaler", "width_mm"], "timeout_s": 600}
    with (
        running(opcua={"port": 0}, signals=signals) as (links, tags),
        Client(f"opc.tcp://{HOST}:{links.ports['opcua']}", timeout=30) as client,
    ):
        yield SimpleNamespace(
            tags=tags,
            client=client,
            node=lambda path: client.get_node(ua.NodeId.from_string(f"ns=2;s={path}")),
        )


@pytest.fixture(scope="module")
def identity(tmp_path_factory):
    """The security settings of `name`, who trusts `peer`."""
    folder = tmp_path_factory.mktemp("certificates")
    for name in ("mill", "plc", "stranger"):
        files = folder / f"{name}.pem", folder / f"{name}.der"
        uses = [ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH]
        asyncio.run(setup_self_signed_certificate(*files, f"urn:{name}", "localhost", uses, {}))
    return lambda name, peer, **changes: {
        "certificate": folder / f"{name}.der",
        "private_key": folder / f"{name}.pem",
        "trusted_certificates": [folder / f"{peer}.der"],
        "user": "level2",
        "password": "Wälzwerk",
        **changes,
    }


@pytest.fixture(scope="module")
def secured_url(identity):
    signals = {"source": "opcua", "strip": ["descaler"], "slab": []}
    with running(opcua={"port": 0, **identity("mill", "plc")}, signals=signals) as (links, _):
        yield f"opc.tcp://{HOST}:{links.ports['opcua']}"


def test_nodes_can_be_browsed_and_have_types_and_units(served):
    node = served.client.nodes.objects.get_child_from_string("2:F2/2:error_mm")
    assert node.nodeid.to_string() == "ns=2;s=F2.error_mm"
    assert node.read_data_type_as_variant_type() is ua.VariantType.Float
    unit = node.get_child_from_string("0:EngineeringUnits").read_value()
    assert (unit.DisplayName.Text, unit.UnitId) == ("mm", 5066068)
    assert served.node("scarfer.top.status").read_data_type_as_variant_type() is ua.VariantType.UInt16


def test_a_subscriber_sees_bad_quality_whenever_there_is_no_value(served):
    seen = []

    def note(node, value, data):
        seen.append((value, data.monitored_item.Value.StatusCode.is_good()))

    subscription = served.client.create_subscription(10, SimpleNamespace(datachange_notification=note))
    subscription.subscribe_data_change(served.node("F1.error_mm"))
    until(lambda: seen)
    for error_mm in (-12.5, None, 3.0):
        publish(served.tags, "F1", error_mm)
        until(lambda error_mm=error_mm: seen[-1][0] == error_mm)
    served.tags.withdraw()
    until(lambda: len(seen) == 5)
    subscription.delete()
    assert seen == [(None, False), (-12.5, True), (None, False), (3.0, True), (None, False)]
    assert served.node("F1.status").read_value() == 0


def test_a_client_writes_signals_of_the_right_type_and_nothing_else(served):
    with pytest.raises(ua.uaerrors.BadNotWritable):
        served.node("F2.error_mm").write_value(0.0, ua.VariantType.Float)
    with pytest.raises(ua.uaerrors.BadTypeMismatch):
        served.node("F2.width_mm").write_value("wide")
    served.node("F2.width_mm").write_value(1250.0, ua.VariantType.Float)
    served.node("F2.descaler").write_value(True)
    beats = itertools.count()

    def heard():
        served.node("F2.plc_heartbeat").write_value(next(beats), ua.VariantType.UInt16)
        return served.tags.strip_signals("F2") == StandSignals(descaler=True, width_mm=1250.0)

    until(heard)
    with pytest.raises(ua.uaerrors.BadTypeMismatch):
        served.node("F2.descaler").write_value([False, False], ua.VariantType.Boolean)
    unknown = ua.DataValue(StatusCode=ua.StatusCode(ua.StatusCodes.BadSensorFailure))
    served.node("F2.descaler").write_attribute(ua.AttributeIds.Value, unknown)
    until(lambda: served.tags.strip_signals("F2").stale)
    assert served.node("F2.width_mm").read_value() == 1250.0


def client_problem(url, security):
    """What `check` says when our client takes our server for the PLC."""
    client = {"url": url, "node": "ns=2;s={block}.{tag}", **security}
    signals = {"source": "opcua_client", "strip": ["descaler"], "slab": [], "timeout_s": 0.05}
    return check_links(*plant(opcua_client=client, signals=signals))["opcua_client"]


def test_a_trusted_client_with_the_password_reads_the_nodes(secured_url, identity):
    assert client_problem(secured_url, identity("plc", "mill")).startswith("the PLC gives no value")


def test_a_wrong_password_certificate_or_server_is_refused(secured_url, identity):
    assert "BadUserAccessDenied" in client_problem(secured_url, identity("plc", "mill", password="Walzwerk"))
    assert "BadUserAccessDenied" in client_problem(secured_url, identity("stranger", "mill"))
    assert "not in trusted_certificates" in client_problem(secured_url, identity("plc", "stranger"))
    assert "needs certificates and a user" in client_problem(secured_url, {})


def test_the_password_alone_opens_no_session_without_encryption(secured_url):
    client = Client(secured_url, timeout=30)
    client.set_user("level2")
    client.set_password("Wälzwerk")
    with pytest.raises(ua.UaError), client:
        pass


def test_a_wrong_key_file_is_named(identity, tmp_path):
    def problem(**changes):
        return check_links(*plant(opcua={"port": 0, **identity("mill", "plc", **changes)}))["opcua"]

    assert "plc.pem is not the key of" in problem(private_key=identity("plc", "mill")["private_key"])
    assert "absent.der: No such file" in problem(certificate=tmp_path / "absent.der")
    assert "mill.pem is not a certificate" in problem(certificate=identity("mill", "plc")["private_key"])
