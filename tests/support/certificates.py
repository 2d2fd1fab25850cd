"""A throw-away certificate authority."""

import datetime
import ipaddress
import ssl
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import NameOID


@dataclass(frozen=True)
class Identity:
    cert: Path
    key: Path

    def server_context(
        self, clients: "Authority | None" = None, version: ssl.TLSVersion | None = None
    ) -> ssl.SSLContext:
        """For a server that demands a certificate from `clients` and speaks only `version`."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.cert, self.key)
        if clients:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(clients.cert)
        if version:
            context.minimum_version = context.maximum_version = version
        return context


class Authority:
    """Writes its own certificate, `cert`, and those it issues into `folder`."""

    def __init__(self, folder: Path, name: str = "ca", also: x509.Extension | None = None):
        self._folder = folder
        self._name = name
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.cert = folder / f"{name}.crt"
        self._sign(
            self.cert, name, self._key, x509.BasicConstraints(ca=True, path_length=None), also=also
        )

    def issue(self, *names: str, use_rsa: bool = False, expired: bool = False) -> Identity:
        """A certificate for these host names and addresses, good for a server or a client."""
        key = (
            rsa.generate_private_key(65537, 2048)
            if use_rsa
            else ec.generate_private_key(ec.SECP256R1())
        )
        stem = f"{self._name}-{names[0]}"
        identity = Identity(self._folder / f"{stem}.crt", self._folder / f"{stem}.key")
        identity.key.write_bytes(
            key.private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.PKCS8,
                serialization.NoEncryption(),
            )
        )
        alternatives = x509.SubjectAlternativeName([_general_name(name) for name in names])
        self._sign(identity.cert, names[0], key, alternatives, days=-1 if expired else 1)
        return identity

    def _sign(
        self,
        path: Path,
        subject: str,
        key: rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey,
        extension: x509.ExtensionType,
        days: int = 1,
        also: x509.Extension | None = None,
    ) -> None:
        now = datetime.datetime.now(datetime.UTC)
        builder = (
            x509.CertificateBuilder()
            .subject_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, subject)]))
            .issuer_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, self._name)]))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - datetime.timedelta(days=2))
            .not_valid_after(now + datetime.timedelta(days=days))
            .add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        )
        if also:
            builder = builder.add_extension(also.value, also.critical)
        certificate = builder.sign(self._key, hashes.SHA256())
        path.write_bytes(certificate.public_bytes(serialization.Encoding.PEM))


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)
