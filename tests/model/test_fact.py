import pytest

from crashlab.model import Evidence, Fact, FactType, Location

GROWN = FactType("source.grown", "source", "A list grows", key=str, size=int, how=("append", "extend"))


def test_a_declaration_makes_facts_of_its_own_kind_with_details_as_text():
    place = Location("app.py", 3)
    assert GROWN.seen("It grew", place, key=None, size=12, how="append") == Fact(
        "source.grown", True, Evidence("source", "It grew", place), {"size": "12", "how": "append"}
    )
    assert GROWN.ruled_out("No list") == Fact("source.grown", False, Evidence("source", "No list"))


@pytest.mark.parametrize("details", [{"keys": "a"}, {"size": "many"}, {"size": True}, {"how": "insert"}])
def test_a_detail_that_is_not_declared_is_refused(details):
    with pytest.raises(ValueError, match="does not declare"):
        GROWN.seen("It grew", **details)
