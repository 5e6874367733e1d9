"""The chart's manifests, and one of its pods as a plain process."""

import json
import subprocess
from pathlib import Path

import yaml

from tests.deploy.processes import Container, free_port, get, image_says
from tests.programs import program
from tests.worker.deployment import ROOT

CHART = ROOT / "deploy/helm/srmgate"
EXAMPLE = CHART.with_name("example-values.yaml")


def helm(*arguments: object) -> subprocess.CompletedProcess:
    command = [program("helm"), *arguments, CHART, f"--values={EXAMPLE}"]
    return subprocess.run(command, capture_output=True, text=True)


def rendered(*options: str) -> dict[tuple[str, str], dict]:
    """Each manifest, by its kind and name."""
    result = helm("template", *options, "srmgate")
    assert result.returncode == 0, result.stderr
    return {(m["kind"], m["metadata"]["name"]): m for m in yaml.safe_load_all(result.stdout)}


def pod_of(manifests: dict, part: str) -> dict:
    return manifests["StatefulSet", f"srmgate-{part}"]["spec"]["template"]


class Pod(Container):
    def __init__(self, folder: Path, manifests: dict, part: str, secrets: dict) -> None:
        spec = pod_of(manifests, part)["spec"]
        [self._container] = spec["containers"]
        self.address = f"127.0.0.1:{free_port()}"
        self._volumes = folder / "volumes"
        ports = self._container.get("ports", [])
        places = {str(each["containerPort"]): self.address.partition(":")[2] for each in ports}
        for mount in self._container["volumeMounts"]:
            assert "subPath" not in mount
            places[mount["mountPath"]] = self._volumes / mount["name"]
            places[mount["mountPath"]].mkdir(parents=True)
        self._spec, self._secrets = spec, secrets
        self.fill_volumes(manifests)
        variables = {each["name"]: self._value(each) for each in self._container["env"]}
        command = json.loads(image_says("ENTRYPOINT")) + self._container["args"]
        super().__init__(folder, command, variables, places)

    def fill_volumes(self, manifests: dict) -> None:
        for volume in self._spec["volumes"]:
            if "secret" in volume:
                files = self._secrets[volume["secret"]["secretName"]]
            elif "configMap" in volume:
                files = manifests["ConfigMap", volume["configMap"]["name"]]["data"]
            else:
                continue
            _project(files, self._volumes / volume["name"])

    def await_probes(self, ca: Path) -> None:
        for kind in ("startupProbe", "livenessProbe", "readinessProbe"):
            probe = self._container[kind]["httpGet"]
            url = f"{probe['scheme'].lower()}://{self.address}{probe['path']}"
            self.until(lambda url=url: get(url, ca=ca)[0] == 200)

    def _value(self, variable: dict) -> str:
        if "value" in variable:
            return variable["value"]
        source = variable["valueFrom"]["secretKeyRef"]
        secret = self._secrets[source["name"]]
        return secret.get(source["key"], "") if source.get("optional") else secret[source["key"]]


def _project(files: dict[str, str], folder: Path) -> None:
    """As the kubelet does: each file is a link through `..data`, which is swapped in one step."""
    version = folder / f"..{len(list(folder.iterdir()))}"
    version.mkdir()
    for name, text in files.items():
        (version / name).write_text(text)
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(f"..data/{name}")
    (folder / "..next").symlink_to(version.name)
    (folder / "..next").replace(folder / "..data")
