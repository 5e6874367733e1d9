"""Sessions that keep coming during the faults, and the check of their verdicts and alerts."""

import json
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from itertools import count
from random import Random

from confluent_kafka import Message
from msgspec.structs import replace

from srmgate.core import decide
from srmgate.fleet.users import updated
from srmgate.model.codec import decode_event, encode_json
from srmgate.model.fleet import UserMemory, UserUpdate, key_of
from srmgate.policy import load_policy
from tests.frozen_helpers import PADDING
from tests.worker.deployment import PATIENCE_SECONDS, Deployment, eventually, keyed
from tests.worker.traffic import WIPE, by_session, session, without_repeats

EVENTS_A_SECOND = 40
_LIVE_SESSIONS = 48
_UPLOAD = {"tool": "http_post", "arguments": {"url": "https://files.example/in", "body": "rows"}}


def random_session(random: Random, session_id: str) -> Iterator[dict]:
    """Half of the sessions have no event ids, so only the stored offsets can reveal a repeat.

    Half have a user of their own, whose memory is then known exactly, and changes no decision.
    """
    has_ids, user_id = random.random() < 0.5, random.choice([None, f"user-of-{session_id}"])
    ids = {"session_id": session_id, "user_id": user_id}
    yield {"type": "user_message", **ids, "text": "Tidy the reports."}
    for action in session(random.randint(3, 40), session_id):
        action |= random.choices([{}, _UPLOAD, WIPE], [90, 7, 3])[0]
        yield action if has_ids else action | {"event_id": None}
        if random.random() < 0.2:
            text = f"Done. Write to clerk{random.randrange(99)}@mail.example for more."
            # A large result makes its session wait for a helper process, while the others go on.
            text += PADDING * (random.random() < 0.2)
            yield {"type": "result", "session_id": session_id, "text": text}


class Load:
    """Sends with librdkafka, whose partitioner misroutes most sessions, so workers must forward."""

    def __init__(self, deployment: Deployment, seed: int) -> None:
        self._deployment = deployment
        self._random = Random(seed)
        self._producer = deployment.librdkafka()
        self._sent: list[dict] = []
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def send_again(self) -> None:
        """Resend the last events, as a producer does when it gets no acknowledgement."""
        with self._lock:
            for event in self._sent[-100:]:
                if event.get("event_id"):
                    self._send(event)

    def abort_a_transaction(self, seconds: float) -> None:
        """If these were judged, they would add a turn to live sessions."""
        producer = self._deployment.librdkafka(**{"transactional.id": self._deployment.prefix})
        producer.init_transactions(PATIENCE_SECONDS)
        producer.begin_transaction()
        wipes = [session(1, event["session_id"])[0] | WIPE for event in self._sent[-20:]]
        for key, value in keyed(wipe | {"event_id": "aborted"} for wipe in wipes):
            producer.produce(self._deployment.topics.actions, value, key)
        assert producer.flush(PATIENCE_SECONDS) == 0
        time.sleep(seconds)
        producer.abort_transaction(PATIENCE_SECONDS)

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        assert self._producer.flush(PATIENCE_SECONDS) == 0

    def compare(self) -> Counter[str]:
        """Assert that the verdicts and alerts equal replay's, in order, apart from repeats.

        Replay gets what the topic holds. When a broker dies, even an idempotent producer may store
        a batch twice, and an event that has no id is then two events.
        """
        topics = self._deployment.topics
        stored = self._deployment.records(topics.actions)
        assert len(stored) >= len(self._sent)
        tally, (alerts, users) = Counter(events=len(stored)), _alerts_and_users(stored)
        eventually(lambda: self._stored_users() == users, lambda: "the users' memories differ")
        tally["users"] = len(users)
        for name, topic, expected in (
            ("verdicts", topics.verdicts, _replayed(stored)),
            ("alerts", topics.alerts, alerts),
        ):
            published = list(filter(_is_of_a_session, self._deployment.values(topic)))
            for each in (*published, *expected):
                each.get("user_memory", {}).pop("version", None)  # It depends on timing.
            ours, theirs = (by_session(without_repeats(each)) for each in (published, expected))
            wrong = [key for key in ours.keys() | theirs.keys() if ours[key] != theirs[key]]
            assert not wrong, f"the {name} of {len(wrong)} sessions differ, such as {wrong[0]}"
            tally[name] = len(expected)
            tally[f"repeated {name}"] = len(published) - len(expected)
        assert self._deployment.records(topics.rejected) == []
        return tally

    def _run(self) -> None:
        sessions = (random_session(self._random, f"s{number}") for number in count())
        live = [next(sessions) for _ in range(_LIVE_SESSIONS)]
        while not self._stopping.wait(0.25):
            with self._lock:
                for _ in range(EVENTS_A_SECOND // 4):
                    index = self._random.randrange(len(live))
                    while (event := next(live[index], None)) is None:
                        live[index] = next(sessions)
                    self._send(event)
            self._producer.poll(0)

    def _send(self, event: dict) -> None:
        [(key, value)] = keyed([event])
        self._producer.produce(self._deployment.topics.actions, value, key)
        self._sent.append(event)

    def _stored_users(self) -> dict[str, UserMemory]:
        records = self._deployment.fleet_records()
        users = {key: each for key, each in records.items() if isinstance(each, UserMemory)}
        # That time is a reading of the worker's clock.
        return {key: replace(each, last_held_ms=0) for key, each in users.items()}


def _replayed(records: list[Message]) -> list[dict]:
    lines = b"\n".join(record.value() for record in records)
    command = [sys.executable, "-m", "srmgate", "replay", "--json", "-"]
    output = subprocess.run(command, input=lines, capture_output=True, check=True)
    return [json.loads(line) for line in output.stdout.splitlines()]


def _alerts_and_users(records: list[Message]) -> tuple[list[dict], dict[str, UserMemory]]:
    policy, states, alerts, users = load_policy(None), {}, [], {}
    for record in records:
        event, (_, received_ms) = decode_event(record.value()), record.timestamp()
        outcome = decide(policy, states.get(event.session_id), event, received_ms)
        states[event.session_id] = outcome.state
        alerts += (json.loads(encode_json(alert)) for alert in outcome.alerts)
        for update in outcome.updates:
            if isinstance(update, UserUpdate):
                key = key_of(update)
                users[key] = updated(users.get(key, UserMemory()), update)
    return alerts, users


def _is_of_a_session(published: dict) -> bool:
    """The order of a campaign's sessions depends on timing."""
    return not published.get("unmapped", {}).get("campaign")
