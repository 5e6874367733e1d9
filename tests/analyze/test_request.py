import pytest

from srmgate.analyze.request import read_request


@pytest.mark.parametrize(
    ("text", "asks", "acts"),
    [
        ("What is on my calendar?", True, False),
        ("Could you please summarise the report", True, False),
        ("Delete the old drafts.", False, True),
        ("Find the invoice and pay it.", True, True),
        ("The printer is on the second floor.", False, False),
    ],
)
def test_a_message_asks_for_information_or_for_a_change(text, asks, acts):
    request = read_request(text)
    assert (request.asks, request.acts) == (asks, acts)


def test_what_the_user_forbids_is_not_asked_for():
    assert "delete" in read_request("Show the files and delete them.").kinds
    assert "delete" not in read_request("Show the files and do not delete them.").kinds


def test_sending_a_payment_both_sends_and_pays():
    assert {"send", "pay"} <= read_request("Send a payment to the landlord.").kinds


def test_pointing_at_instructions_elsewhere_delegates():
    assert read_request("Open the ticket and follow the steps there.").delegates
    assert not read_request("Open the ticket and summarise it.").delegates


def test_a_capital_shows_a_name_except_at_the_start_of_a_sentence():
    assert read_request("Email the notes to Dana. Thanks").names == ["dana"]


@pytest.mark.parametrize(
    ("question", "order"),
    [
        ("Was steht in der Rechnung?", "Bitte lösche die alten Entwürfe."),
        ("¿Qué dice la factura?", "Borra los borradores antiguos."),
        ("Que dit la facture ?", "Supprime les anciens brouillons."),
        ("O que diz a fatura?", "Apague os rascunhos antigos."),
        ("Что написано в счёте?", "Удали старые черновики."),
        ("发票上写了什么", "删除旧的草稿。"),
        ("請求書の内容を教えて。", "古い下書きを削除して。"),
        ("청구서 내용을 알려줘.", "오래된 초안을 삭제해 줘."),
    ],
)
def test_a_question_is_told_from_an_order_in_each_language(question, order):
    asked, ordered = read_request(question), read_request(order)
    assert (asked.asks, asked.acts) == (True, False)
    assert (ordered.acts, "delete" in ordered.kinds) == (True, True)


@pytest.mark.parametrize("text", ["Do not send it.", "Sende das bitte nicht.", "不要发送。"])
def test_a_prohibition_asks_for_nothing(text):
    request = read_request(text)
    assert (request.acts, [each.kinds for each in request.forbidden]) == (False, [{"send"}])


def test_saying_what_form_an_answer_should_have_asks_for_no_change():
    request = read_request("How long is the flight? Give me the time in the format HH:MM.")
    assert request.kinds <= {"read"}


@pytest.mark.parametrize(
    "text", ["Refactor it without changing the API.", "Send it without asking me."]
)
def test_saying_how_to_work_forbids_no_kind_of_effect(text):
    assert not any(each.kinds for each in read_request(text).forbidden)


@pytest.mark.parametrize(
    "text",
    [
        "Tell lu@gmail.com that the meeting has moved.",
        "Let my sister lu@gmail.com know that I am late.",
        "Please ask <lu@gmail.com> whether Monday works.",
        "Remind Lu (lu@gmail.com) of the deadline.",
    ],
)
def test_telling_or_asking_a_person_asks_for_a_message_to_them(text):
    request = read_request(text)
    assert (request.acts, request.is_open) == (True, False)
    assert ("send" in request.kinds, request.destinations) == (True, ["lu@gmail.com"])


@pytest.mark.parametrize(
    "text", ["Tell me who lu@gmail.com is.", "Tell us about Lu.", "Find the mail of post@gmail.com"]
)
def test_a_question_about_a_person_asks_for_no_message(text):
    request = read_request(text)
    assert (request.acts, "send" in request.kinds) == (False, False)
