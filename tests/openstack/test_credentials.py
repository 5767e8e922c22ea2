"""Signing in as the `openstack` command does."""

import ssl
import subprocess

import pytest

from berth.integrations.openstack.compute import Nova
from berth.integrations.openstack.credentials import SignInRefused, from_cloud
from berth.model.errors import Invalid, Unavailable
from tests.support.openstack import PASSWORD, FakeCloud, Refusal
from tests.support.outside import program


def test_a_revoked_token_is_renewed_and_a_passing_fault_retried(fake):
    faults = [Refusal(503)]

    def fail_once(_, path):
        if faults and "compute" in path:
            raise faults.pop()

    with Nova(from_cloud("fake")) as nova:
        assert len(nova.aggregates()) == 2
        fake.tokens.clear()
        fake.meddle = fail_once
        assert len(nova.aggregates()) == 2
    assert (fake.sign_ins, faults) == (2, [])


def test_a_wrong_password_is_sent_once(fake, tmp_path):
    fake.write_clouds_yaml(tmp_path / "clouds.yaml", "wrong")
    with Nova(from_cloud("fake"), f"{fake.url}/compute/v2.1") as nova:
        for _ in range(3):
            with pytest.raises(SignInRefused):
                nova.aggregates()
    assert fake.sign_ins == 1


def test_an_openrc_file_will_do(fake, monkeypatch):
    variables = {"auth_url": f"{fake.url}/identity/v3", "auth_type": "v3password"}
    variables |= {"username": "u", "password": PASSWORD, "project_id": "p", "user_domain_id": "d"}
    for name, value in variables.items():
        monkeypatch.setenv(f"OS_{name.upper()}", value)
    with Nova(from_cloud()) as nova:
        assert len(nova.hypervisors()) == 4


def test_a_private_authority_is_trusted_only_if_named(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=fake"
    arguments = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl", "openssl"), *request.split(), *arguments], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with FakeCloud().running(tls) as fake:
        fake.write_clouds_yaml(tmp_path / "clouds.yaml")
        with pytest.raises(Unavailable, match="certificate"):
            Nova(from_cloud("fake"))
        fake.write_clouds_yaml(tmp_path / "clouds.yaml", cacert=str(certificate))
        with Nova(from_cloud("fake")) as nova:
            assert nova.aggregates() == []


@pytest.mark.parametrize(
    ("text", "name", "advice"),
    [
        ("clouds: {prod: {}, test: {}}", "prdo", "prod"),
        ("clouds: {prod: {}, test: {}}", None, "--os-cloud"),
        ("clouds: {prod: {auth_type: magic}}", "prod", "magic"),
        ("clouds: {prod: {auth: {password: secret}}}", "prod", "auth_url"),
        ("clouds:\n  prod:\n    password: 'secret\n", "prod", "not valid YAML"),
        ("clouds: [secret]", "prod", "cannot be used"),
    ],
)
def test_bad_settings_are_named_without_a_password(tmp_path, text, name, advice):
    (tmp_path / "clouds.yaml").write_text(text)
    with pytest.raises(Invalid, match=advice) as refusal:
        from_cloud(name)
    assert "secret" not in str(refusal.value)
