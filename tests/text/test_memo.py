from srmgate.text.memo import batch_memo, memo


def worked_out(texts):
    asked = []
    look_up = memo(entries=2, longest=3)(lambda text: asked.append(text) or text.upper())
    assert list(map(look_up, texts)) == [text.upper() for text in texts]
    return asked


def test_a_short_text_is_worked_out_once_and_a_long_one_is_never_kept():
    assert worked_out(["abc", "abcd", "abc", "abcd"]) == ["abc", "abcd", "abcd"]


def test_a_full_memo_forgets():
    assert worked_out(["a", "b", "c", "c", "a"]) == ["a", "b", "c", "a"]


def test_a_batch_is_asked_only_for_new_texts_and_answers_all_in_order():
    asked = []

    @batch_memo(entries=3, longest=2)
    def lengths(texts):
        asked.append(texts)
        return map(len, texts)

    assert lengths(["a", "long", "a", ""]) == [1, 4, 1, 0]
    assert lengths(["", "bb", "long", "a"]) == [0, 2, 4, 1]
    assert lengths(["a", "c"]) == [1, 1]
    assert lengths(["a", "c"]) == [1, 1]
    assert asked == [["a", "long", ""], ["bb", "long"], ["c"], ["a"]]
