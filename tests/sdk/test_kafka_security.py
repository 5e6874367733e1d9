"""Choosing TLS and SASL, with no broker."""

import pytest

from srmgate.sdk.kafka import Security, StreamError


@pytest.mark.parametrize(
    ("variables", "protocol"),
    [
        ({}, None),
        ({"TLS": "false", "TLS_CA": ""}, None),
        ({"TLS": "True"}, "SSL"),
        ({"TLS": "ture"}, "SSL"),
        ({"TLS": "off", "SASL_USERNAME": "a", "SASL_PASSWORD": "b"}, "SASL_SSL"),
    ],
)
def test_the_environment_never_gets_a_password_sent_without_tls(monkeypatch, variables, protocol):
    for name, value in variables.items():
        monkeypatch.setenv(f"SRMGATE_{name}", value)
    assert Security.from_environment().for_aiokafka().get("security_protocol") == protocol


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"sasl_username": "a"}, "both a user name and a password"),
        ({"sasl_password": "hunter2"}, "both a user name and a password"),
        ({"sasl_username": "a", "sasl_password_file": "hunter2"}, "file cannot be read"),
        ({"sasl_username": "a", "sasl_password": "hunter2", "sasl_mechanism": "PLAIN"}, "SCRAM"),
        ({"tls_ca": "absent.pem"}, "absent.pem: is no PEM file"),
    ],
)
def test_half_a_setting_is_an_error_that_shows_no_password(given, cause):
    with pytest.raises(StreamError, match=cause) as caught:
        Security(**given).for_aiokafka()
    assert "hunter2" not in str(caught.value)


def test_a_password_is_not_printed():
    assert "hunter2" not in repr(Security(sasl_username="a", sasl_password="hunter2"))
