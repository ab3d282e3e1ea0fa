"""Rewrites the parts of the manual that come from the code: `python docs/generate.py`.

A test fails when they are out of date.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import click

from graphcrew.cli.main import graphcrew
from graphcrew.graphs.catalog import built_in

_REGION = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def diagram(workflow: str) -> str:
    edges = built_in(workflow).get_graph().edges
    lines = [
        f"    {edge.source} -. {edge.data or edge.target} .-> {edge.target}"
        if edge.conditional
        else f"    {edge.source} --> {edge.target}"
        for edge in edges
        if not {edge.source, edge.target} & {"__start__", "__end__"}
    ]
    return "\n".join(["```mermaid", "flowchart LR", *sorted(lines), "```\n"])


def help_pages(command: click.Command, name: str, parent: click.Context | None = None) -> Iterator[str]:
    context = click.Context(
        command, parent, name, terminal_width=100, max_content_width=100, **command.context_settings
    )
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for inner in command.list_commands(context):
            if found := command.get_command(context, inner):
                yield from help_pages(found, inner, context)


def regenerated(page: str) -> str:
    def region(match: re.Match[str]) -> str:
        name = match[2]
        content = "\n".join(help_pages(graphcrew, "graphcrew")) if name == "help" else diagram(name)
        return match[1] + content + match[3]

    return _REGION.sub(region, page)


if __name__ == "__main__":
    for path in Path(__file__).parent.rglob("*.md"):
        path.write_text(regenerated(path.read_text(encoding="utf-8")), encoding="utf-8")
