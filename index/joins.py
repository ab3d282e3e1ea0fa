"""Taking apart, for one user, the names that only documents hidden from them make one entity.

That a code name stands for some company is itself what such a document says, even to someone who may read
of both.
"""

from weakref import WeakKeyDictionary

import numpy as np

from .arrays import Array, find
from .blocks import Block
from .database import Connection
from .lexicon import Scope
from .names import UNTYPED, Name, is_merged_by_hand
from .schema import BLOCK
from .structures import Structures

_NAME = ", ".join(Name._fields)
_STATED = (
    "SELECT number, key, alias_of, short_for FROM mentions "
    "WHERE number >= ? AND number < ? AND (alias_of != 0 OR short_for != 0)"
)
_of_blocks = WeakKeyDictionary[Block, Array]()


def parted_names(structures: Structures, connection: Connection, readable: Scope | None) -> dict[int, Name]:
    """The names that are not what the record says, for someone who may read only these passages."""
    if readable is None or readable.is_whole:
        return {}
    if "parted" not in readable.memo:
        readable.memo["parted"] = _parted(connection, _unsupported(structures, connection, readable))
    return readable.memo["parted"]  # type: ignore[no-any-return]


def _unsupported(structures: Structures, connection: Connection, readable: Scope) -> list[int]:
    """The aliases that a hidden passage gives, and no readable one."""
    if "joins" not in structures.memo:
        stated = [_stated(connection, number, block) for number, block in structures.blocks.items()]
        numbers, keys, targets = np.concatenate(stated).T
        rows = connection.rows("SELECT key, alias_of FROM names WHERE alias_of != 0 ORDER BY key")
        aliases, meant = np.array(rows, np.int64).reshape(-1, 2).T
        places = find(aliases, keys)
        holds = (places >= 0) & (np.append(meant, 0)[places] == targets)
        structures.memo["joins"] = structures.rows_of(numbers[holds]), keys[holds]
    passages, keys = structures.memo["joins"]
    return list(np.setdiff1d(keys, keys[readable.inside[passages]]).tolist())


def _stated(connection: Connection, number: int, block: Block) -> Array:
    """For each time that a passage gives one name for another: its number, and the two keys."""
    if (found := _of_blocks.get(block)) is None:
        rows = connection.rows(_STATED, number * BLOCK, (number + 1) * BLOCK)
        mentions = np.array(rows, np.int64).reshape(-1, 4)
        found = _of_blocks[block] = np.concatenate([mentions[:, [0, 1, 2]], mentions[:, [0, 1, 3]]])
    return found


def _parted(connection: Connection, aliases: list[int]) -> dict[int, Name]:
    """Each of them heads an entity of its own, which its own aliases follow. An admin's merge stands."""
    verdicts = dict[int, str](connection.rows("SELECT key, verdict FROM judgements WHERE key IN ?", aliases))
    parted = {}
    for key, counts, *rest in connection.rows(
        f"SELECT key, counts, {_NAME} FROM names WHERE key IN ?", aliases
    ):
        if (name := Name(*rest)).entity != key and not is_merged_by_hand(counts):
            kind = verdicts.get(key) or UNTYPED
            parted[key] = name._replace(alias_of=0, entity=key, title=name.spelling, type=kind)
    heads, select = list(parted), f"SELECT key, {_NAME} FROM names WHERE alias_of != 0 AND alias_of IN ?"
    while heads:
        found = {key: Name(*rest) for key, *rest in connection.rows(select, heads)}
        heads = [key for key, name in found.items() if key not in parted and key != name.entity]
        for key in heads:
            name = found[key]
            parted[key] = parted[name.alias_of]._replace(alias_of=name.alias_of, spelling=name.spelling)
    return parted
