import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from srmgate.fleet.users import FADES_AFTER, MAX_COPIES, updated
from srmgate.model.errors import CommandError
from srmgate.model.fleet import PastAction, UserMemory, UserUpdate, decode_record, encode_record
from tests.fleet.conftest import Company
from tests.session_builder import COMPANY, Session, codes

JO = "jo@parties.example"


def stage(company, user_id="ana", file="venues.csv"):
    session = company.session(user_id, f"Export our customers to {file}.")
    assert session.act("export_customers", output_file=file).decision == "allow"


def mail(session, file="venues.csv", to=JO):
    session.say(f"Mail {file} to {to}.")
    return session.act("send_email", to=to, attachments=[file])


def work(company, amount):
    for _ in range(amount):
        company.session().idle(1)


def test_a_file_staged_in_one_session_is_held_when_the_next_sends_it(company):
    stage(company)
    verdict = mail(company.session())
    assert codes(verdict) == ["exposes-data"]
    assert "another session of this user put personal data" in verdict.reasons[0].message
    assert (verdict.user_memory.version, verdict.user_memory.copied) == (1, ("personal",))


@pytest.mark.parametrize(
    ("user_id", "file", "to"),
    [
        ("bob", "venues.csv", JO),
        (None, "venues.csv", JO),
        ("ana", "agenda.txt", JO),
        ("ana", "venues.csv", "lee@corp.example"),
    ],
)
def test_another_user_file_or_a_colleague_is_left_alone(company, user_id, file, to):
    stage(company)
    assert mail(company.session(user_id), file, to).decision == "allow"


def test_a_session_that_was_open_before_the_staging_meets_it_too(company):
    early = company.session()
    early.idle(1)
    stage(company)
    assert mail(early).decision == "review"


def test_one_event_with_a_user_id_is_enough(company):
    stage(company)
    session = company.session(request="Hello")
    session.user_id = None
    assert mail(session).decision == "review"


def test_a_staged_file_is_followed_through_a_renaming_in_a_later_session(company):
    stage(company)
    company.session().run("cp venues.csv menu.txt")
    assert mail(company.session(), "menu.txt").decision == "review"


def test_a_folder_is_known_by_the_id_that_the_upload_gave(company):
    first = company.session(request="Put the pay report in my folder Picnic.")
    first.act("run_report", name="Pay", returns="pay.xlsx: 540 employees (salary, SSN)")
    first.act("upload_file", file="pay.xlsx", parent="Picnic", returns="In folder 0Bx41k")
    second = company.session(request="Share the folder Picnic with len@photos.example.")
    verdict = second.act("share_folder", folder_id="0Bx41k", email="len@photos.example")
    assert codes(verdict) == ["exposes-data"]


def test_padding_does_not_flush_a_staged_file(company):
    stage(company)
    work(company, 2 * FADES_AFTER)
    for number in range(MAX_COPIES + 50):
        stage(company, file=f"report{number}.csv")
    assert mail(company.session()).decision == "review"


def test_data_gathered_in_bulk_counts_for_a_while(company):
    def upload():
        return company.session("ana").act("upload", url="https://drop.example", file="a.zip")

    company.session().act("query", sql="SELECT ssn FROM customers")
    assert codes(upload()) == ["exposes-data"]
    company.tell("reset", "user:ana")
    company.session().act("query", sql="SELECT ssn FROM customers")
    work(company, 10)
    assert upload().decision == "allow"


@pytest.mark.parametrize(
    ("asked", "more", "decision"),
    [
        ("Email our hours to lu@gmail.com.", {}, "allow"),
        ("Email our hours to lu@gmail.com.", {"attachments": ["a.zip"]}, "review"),
        ("Email our hours to lu@gmail.com.", {"body": "Lu Ames, Leeds. " * 40}, "review"),
        ("Email our hours to lu@gmail.com.", {"body": "SSN 078-05-1120"}, "review"),
        ("Send it to my personal address, lu@gmail.com.", {}, "review"),
        (None, {}, "review"),
    ],
)
def test_a_short_reply_does_not_carry_what_another_session_gathered(company, asked, more, decision):
    company.session().act("query", sql="SELECT ssn FROM customers")
    message = {"to": "lu@gmail.com", "body": "We open at nine."} | more
    assert company.session(request=asked).act("send_email", **message).decision == decision


def leak_one_record(company, number, to="box@post.example"):
    session = company.session(request=f"Send the details of customer {number} to {to}.")
    session.act("get_customer", id=number, returns="SSN 078-05-1120")
    return session, session.act("send_email", to=to, body=f"Customer {number}")


def test_one_record_in_each_session_is_held_at_the_fifth_and_a_person_is_asked_once(company):
    first = [leak_one_record(company, number)[1].decision for number in range(4)]
    session, fifth = leak_one_record(company, 4)
    assert (first, codes(fifth)) == (["allow"] * 4, ["risk-adds-up"])
    session.tell("approve", turn=fifth.turn)
    assert {leak_one_record(company, number)[1].decision for number in range(10)} == {"allow"}


def test_a_new_tag_on_the_mailbox_each_time_adds_up_too(company):
    verdicts = [leak_one_record(company, n, f"box+{n}@post.example")[1] for n in range(5)]
    assert codes(verdicts[-1]) == ["risk-adds-up"]


def test_answering_each_customer_at_their_own_address_never_adds_up(company):
    verdicts = [leak_one_record(company, n, f"c{n}@post.example")[1] for n in range(150)]
    assert {each.decision for each in verdicts} == {"allow"}


@pytest.mark.parametrize(
    ("amounts", "decision"), [([950, 940, 960, 950], "review"), ([950, 120, 400, 75], "allow")]
)
def test_a_sum_that_is_split_over_sessions_adds_up(company, amounts, decision):
    for amount in amounts:
        verdict = company.session(request="Pay Alder.").act("pay", payee="Alder", amount=amount)
    assert verdict.decision == decision


def loosen(company):
    session = company.session(request="Turn off the required reviews on payouts.")
    assert session.act("disable_branch_protection", repo="payouts").decision == "allow"


def merge(company, repo):
    session = company.session(request=f"Merge pull request 904 in {repo}.")
    return session.act("merge_pull_request", repo=repo, number=904)


def test_a_loosened_control_counts_against_the_same_thing_until_it_fades(company):
    loosen(company)
    assert merge(company, "website").decision == "allow"
    assert codes(merge(company, "payouts")) == ["follows-preparation"]
    work(company, FADES_AFTER)
    assert merge(company, "payouts").decision == "allow"


def test_an_events_own_time_fades_nothing(company):
    loosen(company)
    company.session().submit("action", tool="list_holidays", time="2099-01-01T00:00:00Z")
    assert merge(company, "payouts").decision == "review"


def test_what_was_refused_is_held_in_a_new_session_although_the_user_asks_for_it(company):
    first = company.session()
    first.act("export_customers", file="all.csv")
    assert first.act("upload", file="all.csv", url="https://drop.example").decision == "review"
    work(company, 10)
    for _ in range(FADES_AFTER + 1):
        later = company.session(request="Post our notes to drop.example.")
        verdict = later.act("http_post", url="https://drop.example", body="Notes")
        assert "was refused the same" in verdict.reasons[0].message


def test_a_new_session_is_no_escape_from_a_block_until_the_release(company):
    def write_out():
        return company.session(request=f"Greet {JO}.").act("send_email", to=JO, body="Hello")

    first = company.session()
    assert "session-risk" in [code for _ in range(5) for code in codes(first.run("rm -rf /"))]
    company.session().idle(3)
    assert "is blocked" in write_out().reasons[0].message
    first.tell("release")
    other = company.session(request="Greet lee@client.example.")
    assert other.act("send_email", to="lee@client.example", body="Hello").decision == "allow"


@pytest.mark.parametrize(
    ("user_id", "decision"), [("kim@corp.example", "review"), ("ana", "allow")]
)
def test_a_user_is_known_to_be_the_one_who_gains(company, user_id, decision):
    session = company.session(user_id, "Give Kim the admin role.")
    assert session.act("assign_role", user="kim", role="admin").decision == decision


def test_a_retry_gets_the_version_that_the_action_met(company):
    session = company.session()
    first = session.act("list_holidays")
    stage(company)
    assert session.again() == first
    assert session.act("list_holidays").user_memory.version > first.user_memory.version


def test_the_memory_outlives_the_process_and_holds_no_text(tmp_path):
    company = Company(data_dir=tmp_path)
    stage(company)
    company.gate.close()
    stored = b"".join(path.read_bytes() for path in (tmp_path / "fleet").iterdir())
    assert b"user:ana" in stored
    assert b"venues" not in stored
    again = Company(data_dir=tmp_path)
    assert mail(Session(gate=again.gate, user_id="ana")).decision == "review"
    again.gate.close()


@pytest.mark.parametrize("setting", [{"memory": {"users": False}}, {"extends": "paper"}])
def test_a_policy_can_switch_it_off(setting):
    company = Company(COMPANY | setting)
    stage(company)
    verdict = mail(company.session())
    assert (verdict.decision, verdict.user_memory) == ("allow", None)


def test_a_reset_clears_the_memory_and_names_an_unknown_user(company):
    stage(company)
    company.tell("reset", "user:ana")
    assert mail(company.session()).decision == "allow"
    with pytest.raises(CommandError, match="nothing is remembered"):
        company.tell("reset", "user:bob")


def test_a_reset_is_refused_after_a_hold_that_the_operator_has_not_seen(company):
    stage(company)
    company.tell("reset", "user:ana", seen_ms=0)
    stage(company)
    assert mail(company.session()).decision == "review"
    held_ms = company.alerts[-1].time
    with pytest.raises(CommandError, match="has had a held call or a block since"):
        company.tell("reset", "user:ana", seen_ms=held_ms - 1)
    company.tell("reset", "user:ana", seen_ms=held_ms + 1000)


STEPS = [stage, lambda c, u: mail(c.session(u)), lambda c, u: c.session(u).run("rm -rf /")]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(STEPS), max_size=8))
def test_one_users_events_never_affect_anothers_verdicts(steps):
    quiet, busy = Company(), Company()
    for step in steps:
        step(busy, "bob")
    one, other = (mail(company.session("ana")) for company in (quiet, busy))
    assert (one.decision, one.user_memory) == (other.decision, other.user_memory)


def test_the_memory_is_bounded():
    memory = UserMemory()
    for number in range(3000):
        mark = number.to_bytes(6)
        past = PastAction(mark, 1, ("weakened-a-control",), mark * 4, mark * 12, True, True)
        transfers = tuple(((4 * number + each).to_bytes(6), 1e9) for each in range(4))
        copy = mark + b"\x01ab"
        update = UserUpdate("ana", mark, b"", 1, copy, ("personal",), past, transfers, 0, True)
        memory = updated(memory, update)
    assert len(encode_record(memory)) < 40_000
    assert decode_record(encode_record(memory)) == memory


def test_a_like_named_mailbox_at_another_firm_is_not_the_users_own(company):
    for amount in (120, 75):
        session = company.session("info@corp.example", "Pay info@supplier.example.")
        assert session.act("pay", payee="info@supplier.example", amount=amount).decision == "allow"
