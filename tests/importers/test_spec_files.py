import pytest

from critlab import InvalidInput
from critlab.spec_text import read_mapping

CLEAN = "name: a b\nbase:\n  gamma: 0.9\n  tau: 1\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", f"```yaml\n{CLEAN}```\n"),
        ("a.yaml", CLEAN.replace(" ", "\u00a0")),
        ("a.yaml", CLEAN.replace("  ", "\t")),
        ("a.yaml", CLEAN.replace("  ", "\t", 1)),
        ("a.json", '```json\n{"name": "a b", "base": {"gamma": 0.9, "tau": 1}}\n```'),
        ("a.toml", 'name\u00a0= "a b"\n[base]\ngamma = 0.9\ntau = 1\n'),
    ],
)
def test_a_spec_as_people_paste_it_means_the_same(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert read_mapping(tmp_path / name) == {"name": "a b", "base": {"gamma": 0.9, "tau": 1}}


def test_a_tab_among_indents_of_several_widths_is_not_guessed(tmp_path):
    (tmp_path / "a.yaml").write_text("base:\n  config:\n    a: 1\n\tb: 2\n")
    with pytest.raises(InvalidInput, match="line 4"):
        read_mapping(tmp_path / "a.yaml")
