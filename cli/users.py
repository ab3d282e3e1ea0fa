"""`graphcrew users`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options
from .terminal import plain, print_json

if TYPE_CHECKING:
    from ..access.principal import User

_file = click.option(
    "--access",
    "path",
    type=click.Path(path_type=Path),
    default="access.toml",
    show_default=True,
    metavar="FILE",
    help="The file of users and groups.",
)


@click.group("users")
def command() -> None:
    """Add, list and revoke a server's users, and see what they may read."""


@command.command("add")
@click.argument("name")
@click.option("--group", "groups", multiple=True, metavar="NAME", help="One of its groups. Repeatable.")
@_file
@options.as_json
def add(name: str, groups: tuple[str, ...], path: Path, as_json: bool) -> None:
    """Add a user, and print their token. Only its hash is kept."""
    from ..access.accounts import add_user

    token, new_groups = add_user(path, name, groups)
    for group in new_groups:
        _tell(f"The group {group} is new, and may read nothing yet. Give it patterns in {path}.")
    if as_json:
        print_json({"name": name, "groups": list(groups), "token": token})
    else:
        _tell(f"This is {name}'s token. It cannot be shown again.")
        click.echo(token)


@command.command("revoke")
@click.argument("name")
@_file
@options.as_json
def revoke(name: str, path: Path, as_json: bool) -> None:
    """Remove a user. Their token stops working at once, and their runs stay."""
    from ..access.accounts import remove_user

    remove_user(path, name)
    if as_json:
        print_json({"revoked": name})
    else:
        click.echo(f"Revoked {name}.")


@command.command("list")
@_file
@options.as_json
def list_users(path: Path, as_json: bool) -> None:
    """List the users, with their groups and rights."""
    from ..access.rules import Rules, read_file

    rules = Rules.parse(read_file(path), path)
    users = [_described(rules.user(name)) for name in rules.users]
    if as_json:
        print_json(users)
    else:
        click.echo(
            plain("\n".join(map(_line, users)) or "There are no users. `graphcrew users add` adds one.")
        )


@command.command("show")
@click.argument("name")
@_file
@options.library
@options.as_json
def show(name: str, path: Path, docs: Any, index: str | None, as_json: bool) -> None:
    """List the files that a user may read, and the rules that match none."""
    from itertools import compress

    from ..access.accounts import require_user
    from ..access.rules import Rules, read_file
    from ..access.unmatched import files_of, unmatched
    from ..library import Library
    from ..settings import Settings
    from .index import count
    from .progress import progress_bar

    rules = Rules.parse(read_file(path), path)
    require_user(rules.users, name, path)
    with progress_bar() as progress:
        library = Library.open(Settings.load(docs=docs, index=index), progress)
    user, files = rules.user(name), files_of(library)
    readable, notices = list(compress(files, user.may_read(files))), unmatched(rules, files)
    for line in notices:
        _tell(line)
    if as_json:
        print_json(_described(user) | {"documents": readable, "notices": notices})
    else:
        total = f"{name} may read {len(readable):,} of {count(len(files), 'file')}."
        click.echo(plain("\n".join([_line(_described(user)), *readable, total])))


def _described(user: "User") -> dict[str, Any]:
    read, write = (
        ["/"] if rights is None else [" ".join(grant) for grant in rights.grants]
        for rights in (user.read, user.write)
    )
    return user.model_dump(mode="json", exclude={"label"}) | {"read": read, "write": write}


def _line(user: dict[str, Any]) -> str:
    parts = [f"in {', '.join(user['groups']) or 'no group'}", f"reads {', '.join(user['read']) or 'nothing'}"]
    parts += [f"writes {', '.join(user['write'])}"] * bool(user["write"]) + ["admin"] * user["admin"]
    if user["daily_tokens"] is not None:
        parts.append(f"{user['daily_tokens']:,} tokens a day")
    return f"{user['name']}: {'; '.join(parts)}"


def _tell(line: str) -> None:
    click.echo(plain(line), err=True)
