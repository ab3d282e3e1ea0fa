from pathlib import Path

import pytest

from graphcrew import InputError
from graphcrew.settings import Settings


def test_a_flag_beats_the_environment_which_beats_dotenv_which_beats_the_file(monkeypatch):
    Path("graphcrew.toml").write_bytes(b'\xef\xbb\xbfmodel = "file"\r\nopenai_base_url = "http://file"\r\n')
    assert Settings.load().model == "file"
    Path(".env").write_bytes(
        b"\xef\xbb\xbfGRAPHCREW_MODEL=dotenv\r\nOPENAI_BASE_URL=http://dotenv\r\nOTHER=1\r\n"
    )
    assert (Settings.load().model, Settings.load().openai_base_url) == ("dotenv", "http://dotenv")
    monkeypatch.setenv("GRAPHCREW_MODEL", "environment")
    assert Settings.load(model=None).model == "environment"
    flagged = Settings.load(model="flag", openai_base_url="http://flag")
    assert (flagged.model, flagged.openai_base_url) == ("flag", "http://flag")


def test_a_source_given_by_flag_is_not_mixed_with_one_from_the_environment(monkeypatch):
    monkeypatch.setenv("GRAPHCREW_DOCS", "other-work")
    assert (Settings.load().docs, Settings.load(index="mine").docs) == (Path("other-work"), None)


def test_ollama_gets_a_budget_that_fits_its_default_window(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:11434/v1")
    assert (Settings.load().context_tokens, Settings.load(context_tokens=9000).context_tokens) == (3000, 9000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modle = 'x'", "Unknown setting 'modle'.*model"),
        ("docs = ''", "docs is wrong: the path is empty"),
        ("model = ", "not valid UTF-8 TOML"),
        ("context_tokens = 'many'", "context_tokens is wrong"),
        ("[agents.Router]\nmodle = 'x'", "agents.Router.modle is wrong"),
    ],
)
def test_a_mistake_in_the_file_is_named(text, message):
    Path("graphcrew.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        Settings.load()
