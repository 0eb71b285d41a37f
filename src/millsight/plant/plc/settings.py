"""The `[plc]` table of `plant.toml`."""

import ipaddress
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, IPvAnyNetwork, PositiveFloat, SecretStr, field_validator, model_validator

from millsight.core.settings import Settings
from millsight.plant.plc.tags import PLC_HEARTBEAT, SLAB_LINE, STRIP

Host = Annotated[str, Field(min_length=1)]
Port = Annotated[int, Field(ge=0, le=65535)]
DataBlock = Annotated[int, Field(ge=1, le=65535)]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class SignalSettings(Settings):
    """Where the mill's signals come from, and which of them the plant supplies."""

    source: Literal["modbus", "opcua", "opcua_client", "s7"] | None = None
    strip: tuple[str, ...] = ("strip_present", "descaler", "centering")
    slab: tuple[str, ...] = ("slab_present", "slab_id")
    timeout_s: PositiveFloat = 0.5
    """Signals are stale when `plc_heartbeat` has not changed for this long."""

    @model_validator(mode="after")
    def _known(self) -> Self:
        for names, kind in ((self.strip, STRIP), (self.slab, SLAB_LINE)):
            known = [tag.name for tag in kind.signals.tags if tag is not PLC_HEARTBEAT]
            if unknown := [name for name in names if name not in known]:
                raise ValueError(f"there is no signal {unknown[0]!r}: choose from {', '.join(known)}")
        if self.source is None and self.model_fields_set & {"strip", "slab"}:
            raise ValueError("name the source of these signals: modbus, opcua, opcua_client or s7")
        return self


class ModbusSettings(Settings):
    """Our Modbus TCP server."""

    enabled: bool = True
    host: Host = "127.0.0.1"
    port: Port = 5020
    allowed_peers: tuple[IPvAnyNetwork, ...] = ()
    """The only addresses or networks that may connect."""

    @model_validator(mode="after")
    def _guarded(self) -> Self:
        if not (self.allowed_peers or is_loopback(self.host)):
            raise ValueError("Modbus has no authentication, so beyond loopback it needs allowed_peers")
        if any(network.prefixlen == 0 for network in self.allowed_peers):
            raise ValueError("allowed_peers must name the peers, not every address")
        return self


class OpcUaSecurity(Settings):
    """Give all of these or, on loopback, none."""

    certificate: Path | None = None
    """Ours, as .pem or .der."""
    private_key: Path | None = None
    trusted_certificates: tuple[Path, ...] = ()
    """Of each client that may connect to our server, or of the server that our client connects to."""
    user: str | None = None
    password: SecretStr | None = None

    def require_security(self, host: str) -> None:
        keys = list(OpcUaSecurity.model_fields)
        missing = [key for key in keys if not getattr(self, key)]
        if missing and (missing != keys or not is_loopback(host)):
            why = "with security" if is_loopback(host) else "beyond loopback"
            raise ValueError(f"{why}, OPC UA needs certificates and a user: set {', '.join(missing)}")


class OpcUaServerSettings(OpcUaSecurity):
    """Our OPC UA server."""

    enabled: bool = True
    host: Host = "127.0.0.1"
    port: Port = 4840

    @model_validator(mode="after")
    def _guarded(self) -> Self:
        self.require_security(self.host)
        return self


class OpcUaClientSettings(OpcUaSecurity):
    """The PLC's OPC UA server."""

    url: str
    node: str = 'ns=3;s="Millsight"."{block}"."{tag}"'
    """The node of every tag, with `{block}` and `{tag}` filled in."""
    nodes: dict[str, str] = Field(default_factory=dict)
    """Nodes that break that pattern, by "block.tag"."""
    write_results: bool = False

    @field_validator("url")
    @classmethod
    def _plain(cls, url: str) -> str:
        parts = urlsplit(url)
        if "@" in url:
            raise ValueError("give the user and password in their own keys")
        if parts.scheme != "opc.tcp" or not parts.hostname or not parts.port:
            raise ValueError("should be like opc.tcp://plc:4840")
        return url

    @model_validator(mode="after")
    def _guarded(self) -> Self:
        self.require_security(urlsplit(self.url).hostname or "")
        if "{tag}" not in self.node:
            raise ValueError("node needs {tag} in it")
        return self


class S7Settings(Settings):
    """A Siemens S7 PLC."""

    host: Host
    port: Port = 102
    rack: int = Field(default=0, ge=0, le=7)
    slot: int = Field(default=1, ge=0, le=31)
    signals_db: DataBlock | None = None
    results_db: DataBlock | None = None
    """The data block that results are written to. Without it nothing is written."""

    @model_validator(mode="after")
    def _apart(self) -> Self:
        if not (self.results_db or self.signals_db):
            raise ValueError("give signals_db, results_db or both")
        if self.results_db == self.signals_db:
            raise ValueError("results_db must differ from signals_db, or results would overwrite the signals")
        return self


class IbaSettings(Settings):
    """An ibaPDA recorder with a Generic UDP or Generic TCP module."""

    host: Host
    port: Port = 5010
    protocol: Literal["udp", "tcp"] = "udp"


class PlcSettings(Settings):
    signals: SignalSettings = SignalSettings()
    modbus: ModbusSettings = ModbusSettings()
    opcua: OpcUaServerSettings = OpcUaServerSettings()
    opcua_client: OpcUaClientSettings | None = None
    s7: S7Settings | None = None
    iba: IbaSettings | None = None

    @property
    def links(self) -> list[str]:
        """The links that are on, by the names of their tables."""
        on = {
            "modbus": self.modbus.enabled,
            "opcua": self.opcua.enabled,
            "opcua_client": self.opcua_client,
            "s7": self.s7,
            "iba": self.iba,
        }
        return [name for name in on if on[name]]

    @model_validator(mode="after")
    def _source_exists(self) -> Self:
        source = self.signals.source
        if source and source not in self.links:
            raise ValueError(f"signals.source is {source}, which is not set up in [plc.{source}]")
        if (source == "s7") != bool(self.s7 and self.s7.signals_db):
            raise ValueError('signals.source = "s7" and s7.signals_db go together')
        if self.opcua_client and not (source == "opcua_client" or self.opcua_client.write_results):
            raise ValueError(
                'opcua_client has no work: set signals.source = "opcua_client", or write_results'
            )
        return self
