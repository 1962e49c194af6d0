from crashlab import api


def test_every_export_can_be_loaded_and_is_no_module():
    assert sorted(api.__all__) == sorted(name for names in api._EXPORTS.values() for name in names)
    assert not [name for name in api.__all__ if type(getattr(api, name)) is type(api)]
