from models.notes.recent import Recent


def test_each_key_is_computed_once_until_it_is_the_least_recent() -> None:
    computed: list[str] = []

    def upper(keys: list[str]) -> list[str]:
        computed.extend(keys)
        return [key.upper() for key in keys]

    recent = Recent(upper, size=2)
    assert recent(list("abca")) == list("ABCA")
    assert recent(list("acb")) == list("ACB")
    assert computed == list("abcb")
