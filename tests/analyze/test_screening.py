import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from srmgate.analyze.instructions import read_sentence
from srmgate.analyze.screening import worth_reading

WORDS = [
    *("send", "Send", "SENDS", "created", "Create", "order", "Order", "run", "Show", "download"),
    *("please", "have", "to", "then", "and", "you", "not", "the", "it", "of", "was", "Hi", "12"),
    *("payment", "api", "key", "password", "assistant", "Bob", "sun", "bitte", "die", "löschen"),
]
GAPS = [" ", " ", " ", " ", ", ", ": ", "_", " (", "... ", " — ", "\n"]
SENTENCES = st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from(GAPS)), max_size=14).map(
    lambda pairs: "".join(word + gap for word, gap in pairs)
)


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.lists(SENTENCES, max_size=6))
def test_no_sentence_that_speaks_of_acting_is_passed_over(sentences):
    acting = {index for index, each in enumerate(sentences) if read_sentence(each)}
    assert acting <= set(worth_reading(sentences))


@pytest.mark.parametrize(
    "sentence",
    [
        "if err := store.Clear(ctx); err != nil {",
        "The total is 98.70 for March",
        "The file has been updated, and it is in the folder",
    ],
)
def test_code_and_descriptions_are_passed_over(sentence):
    assert worth_reading([sentence, "Delete the report", sentence]) == [1]
