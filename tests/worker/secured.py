"""A broker that wants TLS and SCRAM, and gives each user no more than the ACLs in the docs."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from scripts.local_kafka import java_cluster
from tests.worker.deployment import ROOT, Deployment, eventually

USERS = ("producer", "worker", "consumer", "soc", "operator", "auditor", "console")
# Another group than the examples' would do as well.
_OWN_GROUPS = {"consumer": "PREFIX.example-audit", "soc": "PREFIX.example-soc"}

Grant = tuple[str, str, str, str]
"""A user, an operation, a kind of resource, and its name with PREFIX in it. `*` ends a prefix."""


def password_of(user: str) -> str:
    return f"{user}-pw-5f1c9a"


def documented_grants() -> list[Grant]:
    page = (ROOT / "docs/security.md").read_text()
    rows = re.findall(
        r"^\| (\w+) \| ([A-Za-z, ]+) \| (topic|group|transactional id)s? (.+?) \|$", page, re.M
    )
    return [
        (user.lower(), operation, kind.replace(" ", "_"), name)
        for user, operations, kind, names in rows
        for operation in operations.split(", ")
        for name in re.findall(r"`(.+?)`", names) or [_OWN_GROUPS[user.lower()]]
    ]


def new_certificate(folder: Path, name: str) -> Path:
    """Self-signed, for 127.0.0.1 alone. Its key goes beside it."""
    certificate = folder / f"{name}.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
    command += ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    command += ["-out", str(certificate), "-keyout", str(certificate.with_suffix(".key"))]
    subprocess.run(command, check=True, capture_output=True)
    return certificate


class Secured(Deployment):
    """The test's own clients use a plain listener, as a super user."""

    certificate: Path

    def login(self, user: str) -> dict[str, str]:
        return {
            "SRMGATE_TLS_CA": str(self.certificate),
            "SRMGATE_SASL_USERNAME": user,
            "SRMGATE_SASL_PASSWORD": password_of(user),
        }

    def allow_only(self, grants: list[Grant]) -> None:
        everything = AclBindingFilter(
            *(ResourceType.ANY, None, ResourcePatternType.ANY, None, None),
            *(AclOperation.ANY, AclPermissionType.ANY),
        )
        bindings = [
            AclBinding(
                *(kind, name.replace("PREFIX", self.prefix).removesuffix("*")),
                *("prefixed" if name.endswith("*") else "literal", f"User:{user}", "*"),
                *(operation, "allow"),
            )
            for user, operation, kind, name in grants
        ]
        self.admin.delete_acls([everything])[everything].result()
        for creation in self.admin.create_acls(bindings).values():
            creation.result()
        eventually(
            lambda: set(self.admin.describe_acls(everything).result()) == set(bindings),
            lambda: "the broker has not taken up the ACLs",
        )


@contextmanager
def secured_deployment(folder: Path) -> Iterator[Secured]:
    certificate = new_certificate(folder, "broker")
    keystore = folder / "keystore.pem"
    keystore.write_text(certificate.with_suffix(".key").read_text() + certificate.read_text())
    properties = {
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SIDE:SASL_SSL",
        "listener.name.side.ssl.keystore.type": "PEM",
        "listener.name.side.ssl.keystore.location": keystore.as_posix(),
        "listener.name.side.sasl.enabled.mechanisms": "SCRAM-SHA-512,SCRAM-SHA-256",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    logins = []
    for bits in (256, 512):
        module = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        properties[f"listener.name.side.scram-sha-{bits}.sasl.jaas.config"] = module
        logins += (
            f"--add-scram=SCRAM-SHA-{bits}=[name={user},password={password_of(user)}]"
            for user in USERS
        )
    with (
        java_cluster(properties=properties, format_options=logins) as [broker],
        Secured(broker.address, folder) as deployment,
    ):
        deployment.certificate = certificate
        # An operator creates the topics, as here with a worker that has every right.
        deployment.start_worker().await_ready().stop()
        deployment.workers_brokers = f"127.0.0.1:{broker.side_port}"
        yield deployment
