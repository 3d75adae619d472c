import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import thenar
from tests.palms import drawn
from thenar.engine import names
from thenar.errors import ThenarError


@pytest.mark.parametrize(
    "user_id", ["山田\u3000太郎", "Jean\u00a0Dupont", "می\u200cرود", "ശര്\u200d", "👩\u200d⚕️", "CORP\\alice", "a/b"]
)
def test_names_as_people_type_them_are_kept(user_id):
    assert names.new_id(user_id) == user_id


@pytest.mark.parametrize(
    ("user_id", "told"),
    [
        ("a\u202eb", "Character 2 is U+202E (right-to-left override)"),
        ("ab\u200b", "Character 3 is U+200B (zero width space)"),
        ("\ufeffa", "Character 1 is U+FEFF"),
        ("a\tb", "Character 2 is U+0009 (a control character)"),
        ("a\ud800", "Character 2 is U+D800"),
        ("a\u3000", "end with U+3000 (ideographic space)"),
        ("Jos\ufffd", "U+FFFD (replacement character)"),
        ("x" * 129, "at most 128 characters, not 129"),
        ("\u200d", "empty"),
        ("a/../b", ". or .."),
        ("/a", "slash"),
        ("a//b", "slash"),
        (7, "text, not int"),
    ],
    ids=ascii,
)
def test_a_refusal_names_the_cause(user_id, told):
    with pytest.raises(ThenarError) as refused:
        thenar.Gallery("roi").enroll(user_id, drawn(1))
    assert told in refused.value.detail


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("a/. \u3000\u200de\u0301", max_size=6))
def test_no_proxy_changes_a_new_id(text):
    try:
        user_id = names.new_id(text)
    except ThenarError:
        return
    assert names.new_id(user_id) == names.merged(user_id) == user_id.strip() == user_id


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("jose", "JOSÉ"),
        ("soren", "Søren"),
        ("lukasz", "Łukasz"),
        ("strasse", "Straße"),
        ("ilk", "İlk"),
        ("a b", "\uff21\u3000b"),
    ],
)
def test_a_search_is_blind_to_case_and_accents(typed, stored):
    assert names.folded(typed) == names.folded(stored)


def test_the_library_compares_ids_in_nfc():
    gallery, decomposed = thenar.Gallery("roi"), unicodedata.normalize("NFD", "José")
    assert gallery.enroll(decomposed, drawn(1)).user_id == gallery.identify(drawn(1, 3)).user_id == "José"
    assert gallery.verify(decomposed, drawn(1, 3)).match
    gallery.delete(decomposed)
    assert "José" not in gallery
