"""Each fault, and a run of them on two workers under load."""

import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from random import Random
from signal import SIGCONT, SIGKILL, SIGSTOP

from scripts.local_kafka import JavaBroker, java_cluster
from tests.worker.chaos.crew import Crew
from tests.worker.chaos.launcher import STEPS
from tests.worker.chaos.load import Load
from tests.worker.chaos.relay import Relay
from tests.worker.deployment import PATIENCE_SECONDS, Deployment, eventually

_DISKS = ("a", "b")


@dataclass
class Cluster:
    """Without `nodes` it is someone else's broker, and only `WORKER_FAULTS` may strike."""

    brokers: str
    nodes: list[JavaBroker] = field(default_factory=list)
    relays: list[Relay] = field(default_factory=list)


@contextmanager
def own_cluster(size: int) -> Iterator[Cluster]:
    with ExitStack() as stack:
        relays = [stack.enter_context(closing(Relay())) for _ in range(size)]
        nodes = stack.enter_context(java_cluster([relay.port for relay in relays]))
        for relay, node in zip(relays, nodes, strict=True):
            relay.target_port = node.side_port
        yield Cluster(",".join(node.address for node in nodes), nodes, relays)


@dataclass
class Scene:
    cluster: Cluster
    deployment: Deployment
    crew: Crew
    load: Load
    random: Random
    victim: str


def kill(scene: Scene) -> None:
    scene.crew.workers[scene.victim].kill()
    scene.crew.start(scene.victim)


def kill_both(scene: Scene) -> None:
    for disk in _DISKS:
        scene.crew.workers[disk].kill()
        scene.crew.start(disk)


def kill_after(step: str, scene: Scene) -> None:
    crew = scene.crew
    if step == "claimed":
        crew.workers[scene.victim].stop()
    crew.arm(scene.victim, step, SIGKILL)
    if step == "claimed":
        crew.start(scene.victim)
    assert crew.workers[scene.victim].process.wait(PATIENCE_SECONDS) == -SIGKILL
    crew.start(scene.victim)


def lose_disk(scene: Scene) -> None:
    scene.crew.workers[scene.victim].kill()
    shutil.rmtree(scene.deployment.folder / scene.victim)
    scene.crew.start(scene.victim)


def fill_disk(scene: Scene) -> None:
    scene.crew.arm(scene.victim, "judged", "full-disk")
    assert "Free some space" in scene.crew.workers[scene.victim].await_failure()
    scene.crew.start(scene.victim)


def freeze(step: str | None, scene: Scene) -> None:
    """It wakes once the other worker has judged, in its partitions, events that it never saw."""
    frozen = scene.crew.workers[scene.victim]
    if step:
        scene.crew.arm(scene.victim, step, SIGSTOP)
        scene.crew.await_sprung(scene.victim)
    else:
        frozen.process.send_signal(SIGSTOP)
    time.sleep(2)
    scene.deployment.await_judged()
    joins = frozen.log().count("Ready")
    frozen.process.send_signal(SIGCONT)
    frozen.await_ready(joins + 1)


def join_and_leave(scene: Scene) -> None:
    scene.crew.start("visitor")
    scene.crew.settle()
    scene.crew.workers.pop("visitor").stop()


def stop_and_start(scene: Scene) -> None:
    scene.crew.workers[scene.victim].stop()
    scene.crew.start(scene.victim)


def restart_broker(scene: Scene) -> None:
    node = scene.random.choice(scene.cluster.nodes)
    node.kill()
    if len(scene.cluster.nodes) > 2:
        time.sleep(1)
        scene.deployment.await_judged(scene.crew.supervise)
    node.start()
    node.await_answer()
    eventually(partial(_all_in_sync, scene), lambda: "a replica has not caught up")


def _all_in_sync(scene: Scene) -> bool:
    topics = scene.deployment.admin.list_topics(timeout=PATIENCE_SECONDS).topics.values()
    partitions = [partition for topic in topics for partition in topic.partitions.values()]
    return all(len(partition.isrs) == len(partition.replicas) for partition in partitions)


def cut_off(seconds: float, scene: Scene) -> None:
    for relay in scene.cluster.relays:
        relay.carrying.clear()
    time.sleep(seconds)
    for relay in scene.cluster.relays:
        relay.carrying.set()


def drop_connections(scene: Scene) -> None:
    """Some of the answers that are lost are acknowledgements, so the workers' writes repeat."""
    for _ in range(10):
        time.sleep(scene.random.uniform(0.05, 0.4))
        scene.random.choice(scene.cluster.relays).hang_up()


Fault = Callable[[Scene], None]

WORKER_FAULTS: dict[str, Fault] = {
    "kill -9": kill,
    "kill -9 of every worker": kill_both,
    **{f"kill -9 once {step}": partial(kill_after, step) for step in STEPS},
    "lost disk": lose_disk,
    "full disk": fill_disk,
    "freeze": partial(freeze, None),
    "freeze once confirmed": partial(freeze, "confirmed"),
    "freeze once published": partial(freeze, "published"),
    "a worker joins and leaves": join_and_leave,
    "clean stop": stop_and_start,
    "producer retries": lambda scene: scene.load.send_again(),
    "aborted transaction": lambda scene: scene.load.abort_a_transaction(scene.random.random()),
}
BROKER_FAULTS: dict[str, Fault] = {
    "broker killed and restarted": restart_broker,
    "brokers out of reach for 12 s": partial(cut_off, 12),
    "brokers out of reach for 60 s": partial(cut_off, 60),
    "connections dropped": drop_connections,
}


def strike(
    cluster: Cluster,
    folder: Path,
    seed: int,
    names: Sequence[str],
    report: Callable[[str], None] = print,
) -> Counter[str]:
    """Counts of what was compared. Raises on any difference, and if the workers stall."""
    folder.mkdir(exist_ok=True)
    random = Random(seed)
    with Deployment(cluster.brokers, folder) as deployment:
        relayed = ",".join(f"127.0.0.1:{relay.port}" for relay in cluster.relays)
        deployment.workers_brokers = relayed or cluster.brokers
        crew = Crew(deployment)
        # Cold, and at once: both create the topics.
        for worker in [crew.start(disk) for disk in _DISKS]:
            worker.await_ready()
        load = Load(deployment, seed)
        try:
            for name in names:
                time.sleep(random.uniform(0.2, 1))
                report(name)
                scene = Scene(cluster, deployment, crew, load, random, random.choice(_DISKS))
                (WORKER_FAULTS | BROKER_FAULTS)[name](scene)
                crew.settle()
        finally:
            load.stop()
        crew.settle()
        assert "Traceback" not in deployment.logs(), deployment.logs()
        for last_words in crew.unforced_exits:
            report(f"a worker exited by itself: {last_words}")
        return load.compare() + Counter({"unforced exits": len(crew.unforced_exits)})
