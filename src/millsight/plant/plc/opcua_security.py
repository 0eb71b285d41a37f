"""Certificates and users, for our OPC UA server and client."""

import hmac
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asyncua.crypto import uacrypto
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.user_managers import UserManager
from cryptography import x509

from millsight.plant.plc.link import LinkError
from millsight.plant.plc.settings import OpcUaSecurity


@dataclass(frozen=True)
class Credentials(UserManager):
    """Who we are, and who may be at the other end."""

    certificate: Path
    private_key: Path
    application_uri: str
    trusted: list[bytes]
    user: str
    password: str

    def get_user(
        self, iserver: Any, username: str | None = None, password: str | None = None, certificate: Any = None
    ) -> User | None:
        """`certificate` is the channel's, so a channel without encryption is refused here too."""
        known = username == self.user and hmac.compare_digest(
            (password or "").encode(), self.password.encode()
        )
        return User(UserRole.User, username) if known and certificate in self.trusted else None


async def read_credentials(settings: OpcUaSecurity) -> Credentials | None:
    if not (settings.certificate and settings.private_key and settings.user and settings.password):
        return None
    ours = await _read(uacrypto.load_certificate, settings.certificate, "certificate")
    key = await _read(uacrypto.load_private_key, settings.private_key, "private key without a password")
    if key.public_key() != ours.public_key():
        raise LinkError(f"{settings.private_key} is not the key of {settings.certificate}")
    names = [part.value for part in ours.extensions if isinstance(part.value, x509.SubjectAlternativeName)]
    uris = [uri for name in names for uri in name.get_values_for_type(x509.UniformResourceIdentifier)]
    if not uris:
        raise LinkError(f"{settings.certificate} needs a URI in its subjectAltName, as OPC UA requires")
    trusted = [
        uacrypto.der_from_x509(await _read(uacrypto.load_certificate, path, "certificate"))
        for path in settings.trusted_certificates
    ]
    password = settings.password.get_secret_value()
    return Credentials(settings.certificate, settings.private_key, uris[0], trusted, settings.user, password)


async def _read(load: Any, path: Path, what: str) -> Any:
    try:
        return await load(path)
    except OSError as error:
        raise LinkError(f"{path}: {error.strerror}") from None
    except ValueError, TypeError:
        raise LinkError(f"{path} is not a {what} in the format that its name says, .pem or .der") from None
