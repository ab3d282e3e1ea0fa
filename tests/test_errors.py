import shlex
import sys

from graphcrew.errors import install_command


def test_an_install_hint_names_this_python_and_the_extra_s_own_packages():
    words = shlex.split(install_command("temporal"))
    assert sys.executable in words
    assert [word[:7] for word in words[-2:]] == ["psycopg", "tempora"]
    assert not any(word.startswith("graphcrew") for word in words)
