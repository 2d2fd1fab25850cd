"""HTTPS and mutual TLS."""

import shutil
import ssl

import pytest
from cryptography import x509

from support.certificates import Authority
from support.native import is_static_build
from support.page import connections

TLS_1_2, TLS_1_3 = ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3
each_version = pytest.mark.parametrize("version", [TLS_1_2, TLS_1_3], ids=["1.2", "1.3"])


@pytest.fixture
def ca(folder):
    return Authority(folder)


@pytest.fixture
def stranger(folder):
    return Authority(folder, "stranger")


@pytest.fixture
def secure(serve):
    """Serves a count of 3 as `identity`."""
    return lambda identity, **how: serve(connections(3), tls=identity.server_context(**how))


@pytest.fixture
def ask(count):
    return lambda url, *options: count("--url", url, "--probe-timeout", "20s", *options)


def credentials(identity):
    return ["--cert", identity.cert, "--key", identity.key]


@each_version
@pytest.mark.parametrize("use_rsa", [True, False], ids=["rsa", "ecdsa"])
def test_each_version_and_kind_of_key(version, use_rsa, ca, secure, ask):
    page = secure(ca.issue("127.0.0.1", use_rsa=use_rsa), version=version)
    assert ask(page.url, "--cacert", ca.cert)["count"] == 3
    assert page.requests[0].tls_version == version.name.replace("_", ".")


@each_version
@pytest.mark.parametrize("use_rsa", [True, False], ids=["rsa", "ecdsa"])
def test_mutual_tls(version, use_rsa, ca, secure, ask):
    page = secure(ca.issue("127.0.0.1"), clients=ca, version=version)
    client = ca.issue("client", use_rsa=use_rsa)
    assert ask(page.url, "--cacert", ca.cert, *credentials(client))["count"] == 3


def test_one_file_may_hold_the_certificate_and_its_key(folder, ca, secure, ask):
    page = secure(ca.issue("127.0.0.1"), clients=ca)
    client = ca.issue("client")
    (folder / "both.pem").write_text(client.cert.read_text() + client.key.read_text())
    assert ask(page.url, "--cacert", ca.cert, "--cert", folder / "both.pem")["count"] == 3


def test_a_bundle_may_hold_several_authorities(folder, ca, stranger, secure, ask):
    (folder / "bundle.pem").write_text(stranger.cert.read_text() + ca.cert.read_text())
    assert ask(secure(ca.issue("127.0.0.1")).url, "--cacert", folder / "bundle.pem")["count"] == 3


@each_version
def test_the_wrong_authority_is_refused(version, ca, stranger, secure, ask):
    page = secure(stranger.issue("127.0.0.1"), version=version)
    assert "not trusted" in ask(page.url, "--cacert", ca.cert)["reason"]
    assert "--cacert" in ask(page.url)["reason"]
    assert page.requests == []


@each_version
def test_the_wrong_name_is_refused(version, ca, secure, ask):
    page = secure(ca.issue("db.invalid"), version=version)
    assert "another name" in ask(page.url, "--cacert", ca.cert)["reason"]
    assert page.requests == []


def test_the_right_name_can_be_resolved_to_loopback(ca, secure, ask):
    host = f"db.invalid:{secure(ca.issue('db.invalid')).port}"
    options = ["--cacert", ca.cert, "--resolve", f"{host}:127.0.0.1"]
    assert ask(f"https://{host}/status", *options)["count"] == 3


def test_an_expired_certificate_is_refused(ca, secure, ask):
    page = secure(ca.issue("127.0.0.1", expired=True))
    assert "expired" in ask(page.url, "--cacert", ca.cert)["reason"]


@each_version
def test_a_missing_client_certificate_is_named(version, ca, secure, ask):
    page = secure(ca.issue("127.0.0.1"), clients=ca, version=version)
    assert "client certificate" in ask(page.url, "--cacert", ca.cert)["reason"]


@each_version
def test_a_refused_client_certificate_is_named(version, ca, stranger, secure, ask):
    page = secure(ca.issue("127.0.0.1"), clients=ca, version=version)
    result = ask(page.url, "--cacert", ca.cert, *credentials(stranger.issue("client")))
    assert "client certificate" in result["reason"]


def test_insecure_skips_both_checks(stranger, secure, ask):
    assert ask(secure(stranger.issue("db.invalid")).url, "--insecure")["count"] == 3


def test_certificates_are_read_again_at_the_drain(ca, stranger, secure, wrapped):
    page = secure(ca.issue("127.0.0.1"), clients=ca)
    mounted, renewed = stranger.issue("client"), ca.issue("client")
    backend = wrapped("--url", page.url, "--cacert", stranger.cert, *credentials(mounted))
    shutil.copy(ca.cert, stranger.cert)
    shutil.copy(renewed.cert, mounted.cert)
    shutil.copy(renewed.key, mounted.key)
    backend.stop().wait_for_event("count", count=3)


def test_tls_options_switch_a_preset_to_https(ca, network, serve, count):
    context = ca.issue("127.0.0.1").server_context(clients=ca)
    serve(connections(3), network.listen(10080), context)
    options = ["--cacert", ca.cert, *credentials(ca.issue("client")), "--probe-timeout", "20s"]
    assert count("--preset", "tidb", *options, inside=network)["count"] == 3


@pytest.mark.skipif(not is_static_build(), reason="a limit of Mbed TLS")
@pytest.mark.parametrize(("critical", "expected"), [(True, None), (False, 3)])
def test_name_constraints_are_as_the_manual_says(critical, expected, folder, secure, ask):
    elsewhere = x509.NameConstraints([x509.DNSName("example.org")], None)
    ca = Authority(folder, also=x509.Extension(elsewhere.oid, critical, elsewhere))
    page = secure(ca.issue("localhost"))
    assert ask(page.url.replace("127.0.0.1", "localhost"), "--cacert", ca.cert)["count"] == expected
