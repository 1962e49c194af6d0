from crashlab.model import Frame, Raised, cleaned


def test_nested_values_are_cleaned_and_made_storable():
    raised = cleaned(Raised("E", "a\ud800\x00", (Frame("f.py", 1, code=f"key = 'sk-{'Zq81' * 8}'"),)))
    assert (raised.message, raised.frames[0].code) == ("a\ufffd\ufffd", "key = '[redacted]'")
