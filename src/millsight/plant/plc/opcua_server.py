"""The OPC UA server: an object for each block, and a typed variable for each tag."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC

from asyncua import Node, Server, ua

from millsight.plant.plc.link import Link, require_free
from millsight.plant.plc.opcua_security import read_credentials
from millsight.plant.plc.settings import OpcUaServerSettings
from millsight.plant.plc.tags import TEXT, Block, Tag, Value

NAMESPACE = "urn:millsight"
UNECE = "http://www.opcfoundation.org/UA/units/un/cefact"
UNITS = {
    "mm": ("MMT", "millimetre"),
    "MN": ("B73", "meganewton"),
    "m/s": ("MTS", "metre per second"),
    "ms": ("C26", "millisecond"),
    "s": ("SEC", "second"),
    "°": ("DD", "degree"),
}
ENCRYPTED = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]


def typed(tag: Tag, value: Value | None) -> ua.Variant:
    return ua.Variant(tag.filled(value), ua.VariantType[tag.type.opcua])


def signal_value(tag: Tag, read: ua.DataValue) -> Value | None:
    """A node's value, or None if its quality is not good or it is not one plain value."""
    value = read.to_python()
    good = read.StatusCode is None or read.StatusCode.is_good()
    plain = isinstance(value, Value) or (value is None and tag.type is TEXT)  # Empty text may come as null.
    return tag.filled(value) if good and plain else None


@dataclass
class OpcUaServer(Link):
    settings: OpcUaServerSettings
    _server: Server = field(default_factory=Server, init=False)
    _nodes: dict[Block, dict[str, ua.NodeId]] = field(default_factory=dict, init=False)
    _shown: dict[tuple[Block, str], Value | None] = field(default_factory=dict, init=False)

    async def open(self) -> int | None:
        server, host = self._server, self.settings.host
        require_free(host, self.settings.port)
        credentials = await read_credentials(self.settings)
        server.set_server_name("Millsight")
        server.set_endpoint(f"opc.tcp://{f'[{host}]' if ':' in host else host}:{self.settings.port}")
        server.allow_remote_admin(False)
        await server.init()
        await server.set_application_uri(
            credentials.application_uri if credentials else f"{NAMESPACE}:server"
        )
        server.set_security_policy(ENCRYPTED if credentials else [ua.SecurityPolicyType.NoSecurity])
        server.set_identity_tokens([ua.UserNameIdentityToken if credentials else ua.AnonymousIdentityToken])
        if credentials:
            await server.load_certificate(credentials.certificate)
            await server.load_private_key(credentials.private_key)
            server.iserver.set_user_manager(credentials)
        namespace = await server.register_namespace(NAMESPACE)
        for block in self.tags.blocks:
            await self._add_block(block, namespace)
        await self.write_results(self.tags.blocks)
        await server.start()
        assert server.bserver
        return server.bserver.port

    async def read_signals(self) -> None:
        for block in self.signalled:
            nodes, read = self._nodes[block], self._server.read_attribute_value
            self.tags.receive(
                block, {tag.name: signal_value(tag, read(nodes[tag.name])) for tag in block.signals}
            )

    async def write_results(self, blocks: Sequence[Block]) -> None:
        now = ua.DateTime.now(UTC)
        for block in blocks:
            results = self.tags.results(block)
            for tag in block.kind.results.tags:
                value = results.get(tag.name)
                if value != self._shown.get((block, tag.name)):
                    self._shown[block, tag.name] = value
                    await self._show(self._nodes[block][tag.name], tag, value, now)

    async def close(self) -> None:
        if self._server.bserver:
            await self._server.stop()

    async def _show(self, node: ua.NodeId, tag: Tag, value: Value | None, now: ua.DateTime | None) -> None:
        quality = ua.StatusCodes.BadNoData if value is None else ua.StatusCodes.Good
        shown = ua.DataValue(typed(tag, value), ua.StatusCode(ua.UInt32(quality)), now, now)
        await self._server.write_attribute_value(node, shown)

    async def _add_block(self, block: Block, namespace: int) -> None:
        parent = await self._server.nodes.objects.add_object_with_id(
            *_names(block.name, block.name, namespace)
        )
        signals = block.signals if block in self.signalled else ()
        self._nodes[block] = {}
        for tag in (*block.kind.results.tags, *signals):
            node = await parent.add_variable_with_id(
                *_names(block.path(tag), tag.name, namespace), typed(tag, None)
            )
            description = ua.DataValue.from_python(ua.LocalizedText(tag.meaning))
            await node.write_attribute(ua.AttributeIds.Description, description)
            await node.set_writable(tag in signals)
            if tag.unit:
                await _add_unit(node, tag.unit)
            await self._show(node.nodeid, tag, None, None)
            self._nodes[block][tag.name] = node.nodeid


def _names(path: str, name: str, namespace: int) -> tuple[ua.NodeId, ua.QualifiedName]:
    return ua.NodeId(ua.String(path), ua.Int16(namespace)), ua.QualifiedName(name, namespace)


async def _add_unit(node: Node, unit: str) -> None:
    code, description = UNITS[unit]
    information = ua.EUInformation(
        ua.String(UNECE),
        ua.Int32(int.from_bytes(code.encode())),
        ua.LocalizedText(unit),
        ua.LocalizedText(description),
    )
    node_id = ua.NodeId(ua.String(f"{node.nodeid.Identifier!s}.EngineeringUnits"), node.nodeid.NamespaceIndex)
    await node.add_property_with_id(
        node_id,
        ua.QualifiedName("EngineeringUnits"),
        ua.Variant.from_python(information),
        ua.NodeId(ua.Int32(ua.ObjectIds.EUInformation)),
    )
