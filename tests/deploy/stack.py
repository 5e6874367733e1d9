"""The services of docker-compose.yml, from Kafka to Prometheus, with no Docker."""

import json
import shutil
import subprocess
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from scripts.local_kafka import JavaBroker
from tests.deploy.processes import Container, free_port, image_says, translated
from tests.programs import program
from tests.worker.deployment import ROOT


@cache
def services(*profiles: str) -> dict[str, dict]:
    options = [f"--profile={name}" for name in profiles]
    command = [program("docker-compose"), *options, "config", "--format=json"]
    # The output is a Compose file again, in which `$$` stands for `$`.
    return json.loads(subprocess.check_output(command, cwd=ROOT).replace(b"$$", b"$"))["services"]


class Stack(ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.services = services("monitoring", "notify")
        self.running: dict[str, Container] = {}
        self._places = {f"{name}:": "127.0.0.1:" for name in self.services}
        self._places |= {port: free_port() for port in ("9092", "19092", "9093")}
        self._places |= {port: free_port() for port in ("8080", "9090", "9464")}
        # Prometheus's intervals, so that the test need not wait for them.
        self._places |= dict.fromkeys(["5s", "15s"], "1s")

    def address(self, port: int) -> str:
        return f"127.0.0.1:{self._places[str(port)]}"

    def mounted(self, name: str, target: str) -> Path:
        return self.folder / name / target.strip("/").replace("/", "-")

    def start_kafka(self) -> None:
        places = self._places | {"//:": "//127.0.0.1:"}
        properties = {
            name.removeprefix("KAFKA_").lower().replace("_", "."): translated(value, places)
            for name, value in self.services["kafka"]["environment"].items()
        }
        broker = JavaBroker(self.folder / "kafka", self._places["9092"], self._places["19092"])
        broker.format(properties, ["--cluster-id=srmgate-compose-tests0"])
        broker.start()
        self.callback(broker.kill)
        broker.await_answer()

    def start(self, name: str) -> Container:
        service = self.services[name]
        places = self._places | {
            each["target"]: self._mount(name, each) for each in service["volumes"]
        }
        if "image" in service:
            command = [program(name), *service["command"]]
        else:
            default = json.loads(image_says("ENTRYPOINT")) + json.loads(image_says("CMD"))
            command = service["entrypoint"] or default
        variables, working_dir = service.get("environment", {}), service.get("working_dir", "")
        container = Container(self.folder / name, command, variables, places, working_dir)
        self.running[name] = self.enter_context(container)
        return container

    def await_healthy(self, name: str) -> None:
        _, *check = self.services[name]["healthcheck"]["test"]
        self.running[name].until(lambda: self.running[name].succeeds(check))

    def _mount(self, name: str, volume: dict) -> Path:
        place = self.mounted(name, volume["target"])
        if volume["type"] == "volume":
            place.mkdir(parents=True)
        else:
            shutil.copytree(volume["source"], place)
            for config in place.glob("prometheus.yml"):
                config.write_text(translated(config.read_text(), self._places))
        return place
