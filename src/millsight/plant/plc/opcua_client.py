"""The OPC UA client, for a PLC that is the server.

Signals are polled, because a subscription can die unnoticed when the server restarts.
"""

import asyncio
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from asyncua import Client, Node, ua
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256

from millsight.plant.plc.link import Link, LinkError
from millsight.plant.plc.opcua_security import Credentials, read_credentials
from millsight.plant.plc.opcua_server import signal_value
from millsight.plant.plc.settings import OpcUaClientSettings
from millsight.plant.plc.tags import FLAG, REAL, TEXT, WORD, Block, Tag, Values

_WIDE = ("UInt16", "Int32", "UInt32", "Int64", "UInt64")
_WHOLE = (*_WIDE, "Int16", "Byte", "SByte")
RESULT_TYPES = {WORD: _WIDE, REAL: ("Float", "Double"), TEXT: ("String",)}
SIGNAL_TYPES = {
    WORD: (*_WHOLE, "Boolean"),
    FLAG: ("Boolean", *_WHOLE),
    REAL: ("Float", "Double", *_WHOLE),
    TEXT: ("String", *_WHOLE),
}
POLICY = SecurityPolicyBasic256Sha256
REWRITE_S = 0.5
"""A PLC that is stopped and started clears its data and keeps the connection."""
SESSION_TIMEOUT_MS = 10_000
"""Short, so that sessions lost with a cable do not use up the few that a PLC allows."""


@dataclass
class OpcUaClient(Link):
    settings: OpcUaClientSettings
    _client: Client = field(init=False)
    _nodes: dict[tuple[Block, Tag], tuple[Node, ua.VariantType]] = field(default_factory=dict, init=False)
    _written: dict[Block, tuple[Values, float]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self._client = Client(self.settings.url)
        self._client.session_timeout = SESSION_TIMEOUT_MS
        self._client.name = self._client.description = "Millsight"

    async def open(self) -> None:
        client, blocks = self._client, self.tags.blocks
        paths = {block.path(tag) for block in blocks for tag in (*block.kind.results.tags, *block.signals)}
        if unknown := sorted(set(self.settings.nodes) - paths):
            raise LinkError(f"nodes names {unknown[0]}, which is not a tag of this plant")
        await self._secure(await read_credentials(self.settings))
        await client.connect()
        for block in self.signalled:
            await asyncio.gather(*(self._find(block, tag, writing=False) for tag in block.signals))
        for block in blocks if self.settings.write_results else ():
            await asyncio.gather(*(self._find(block, tag, writing=True) for tag in block.kind.results.tags))
        users: dict[ua.NodeId, str] = {}
        for (block, tag), (node, _) in self._nodes.items():  # Signals come first, and may share.
            first = users.setdefault(node.nodeid, block.path(tag))
            if first != block.path(tag) and tag not in block.signals:
                raise LinkError(f"{first} and {block.path(tag)} share one node, {node.nodeid.to_string()}")

    async def read_signals(self) -> None:
        if wanted := [self._nodes[block, tag][0] for block in self.signalled for tag in block.signals]:
            read = iter(await self._client.read_attributes(wanted))
            for block in self.signalled:
                self.tags.receive(block, {tag.name: signal_value(tag, next(read)) for tag in block.signals})

    async def write_results(self, blocks: Sequence[Block]) -> None:
        if not self.settings.write_results:
            return
        nodes, values = [], []
        for block in blocks:
            results = self.tags.results(block)
            for tag in self._due(block, results):
                node, node_type = self._nodes[block, tag]
                nodes.append(node)
                # An S7-1500 refuses a write that carries a timestamp or a quality.
                values.append(ua.DataValue(ua.Variant(tag.filled(results.get(tag.name)), node_type), None))
        if not nodes:
            return
        answers = await self._client.try_write_data_values(nodes, values)
        for node, answer in zip(nodes, answers, strict=True):
            if not answer.is_good():
                raise LinkError(f"the PLC refused a write to {node.nodeid.to_string()}: {answer.name}")

    async def close(self) -> None:
        try:
            await self._client.disconnect()
        finally:
            self._client.disconnect_socket()

    def _due(self, block: Block, results: Values) -> Sequence[Tag]:
        """The tags to write: those that changed, and all of them now and then or with a new status."""
        now, (last, whole_at) = time.monotonic(), self._written.get(block, ({}, -math.inf))
        whole = now - whole_at > REWRITE_S or results.get("status") != last.get("status")
        self._written[block] = results, now if whole else whole_at
        return [
            tag for tag in block.kind.results.tags if whole or results.get(tag.name) != last.get(tag.name)
        ]

    async def _secure(self, credentials: Credentials | None) -> None:
        """Ask what the server offers first: given the wrong security, it would only fall silent."""
        client = self._client
        offers = {
            (offer.SecurityPolicyUri, offer.SecurityMode): offer.ServerCertificate or b""
            for offer in await client.connect_and_get_server_endpoints()
        }
        if credentials is None:
            if all(mode != ua.MessageSecurityMode.None_ for _, mode in offers):
                raise LinkError("the server needs certificates and a user")
            return
        chain = offers.get((POLICY.URI, ua.MessageSecurityMode.SignAndEncrypt))
        if chain is None:
            raise LinkError("the server does not offer Basic256Sha256 with Sign & Encrypt")
        theirs = next(filter(chain.startswith, credentials.trusted), None)
        if theirs is None:
            raise LinkError("the server's certificate is not in trusted_certificates")
        client.application_uri = credentials.application_uri
        client.set_user(credentials.user)
        client.set_password(credentials.password)
        await client.set_security(
            POLICY, credentials.certificate, credentials.private_key, server_certificate=theirs
        )

    async def _find(self, block: Block, tag: Tag, writing: bool) -> None:
        """Look a tag's node up, and check that it suits."""
        pattern = self.settings.node.replace("{tag}", tag.name).replace("{block}", block.name)
        name = self.settings.nodes.get(block.path(tag), pattern)
        try:
            node = self._client.get_node(ua.NodeId.from_string(name))
            node_type = await node.read_data_type_as_variant_type()
        except (ua.UaStatusCodeError, ua.UaStringParsingError) as error:
            raise LinkError(f"{name}, for {block.path(tag)}: {error}") from None
        suitable = (RESULT_TYPES if writing else SIGNAL_TYPES)[tag.type]
        if node_type.name not in suitable:
            raise LinkError(f"{name} is {node_type.name}, and {block.path(tag)} needs {tag.type.opcua}")
        if writing and ua.AccessLevel.CurrentWrite not in await node.get_user_access_level():
            raise LinkError(f"{name} is not writable, and write_results is on")
        self._nodes[block, tag] = node, node_type
