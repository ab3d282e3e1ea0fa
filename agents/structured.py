"""An agent's `output` schema: reading a reply against it, and citing the values."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError

from ..answers.citations import check_citations
from ..answers.markers import MARKER
from ..answers.support import Claim, Source
from ..errors import InputError
from ..evidence import Cited, Passage
from ..models.chat.tool_calls import json_objects

OutputLike = type | dict[str, Any]

_MARKERS = re.compile(r" ?\[\d{1,9}(?:, ?\d{1,9})*\]")
_PROBLEMS_SHOWN = 5
_LEAST_OVERLAP = 0.6


class Misfit(ValueError):
    """A reply that does not fit. Its message tells the model what to mend."""


class OutputSchema:
    """A pydantic model, a dataclass, a TypedDict or a JSON schema. Checkpoints hold only its JSON."""

    def __init__(self, given: OutputLike) -> None:
        self._adapter: TypeAdapter[Any] | None = None
        if isinstance(given, dict):
            self._validator, schema = _validator_of(given), given
        else:
            try:
                self._adapter = TypeAdapter(given if isinstance(given, type) else None)
                schema = self._adapter.json_schema()
            except PydanticUserError as error:
                raise InputError(f"output has no JSON schema: {error.message.splitlines()[0]}") from None
        # The schema of a model that refers to itself is only a reference.
        top = schema.get("$defs", {}).get(str(schema.get("$ref")).rpartition("/")[2], schema)
        if top.get("type", "object") != "object" or not top.get("properties"):
            raise InputError(
                "output is a pydantic model, or the JSON schema of an object with `properties`. "
                "For a list or a single value, make it a field."
            )
        self.json = {"title": "Output", "type": "object", **schema, **top}
        self.json.pop("$ref", None)
        is_model = isinstance(given, type) and issubclass(given, BaseModel)
        self.for_model: Any = given if is_model else self.json

    def read(self, reply: str, passages: Sequence[Passage]) -> tuple[Any, dict[str, Any]]:
        """The first object in the reply that fits: validated, and as it was written, with its markers."""
        misfit = None
        for written in json_objects(reply):
            try:
                return self._validated(_unmarked(written, passages) if passages else written), written
            except Misfit as error:
                misfit = misfit or error
            except RecursionError:
                misfit = misfit or Misfit("it is nested too deeply")
        raise misfit or Misfit("it holds no JSON object")

    def load(self, value: Any) -> Any:
        """What `read` gave, as the user's own type."""
        return self._adapter.validate_json(json.dumps(value)) if self._adapter else value

    def _validated(self, value: Any) -> Any:
        if self._adapter is None:
            _refuse([(each.absolute_path, each.message) for each in self._validator.iter_errors(value)])
            return value
        try:
            made = self.load(value)
        except ValidationError as error:
            _refuse([(each["loc"], each["msg"]) for each in error.errors()])
        dumped = self._adapter.dump_python(made, mode="json", by_alias=True, round_trip=True)
        # The dump has the defaults too. But a validator or a secret may make it load as something else.
        try:
            return dumped if self.load(dumped) == made else value
        except ValidationError:
            return value


def cited_fields(written: dict[str, Any], passages: Sequence[Passage], question: str) -> Cited:
    """The fields as a checked Markdown list. In JSON, a list of one number would pass for a marker."""
    sources = [Source(passage) for passage in passages]
    return check_citations("\n".join(_lines(written, sources, "")), passages, question=question)


def _lines(fields: dict[str, Any], sources: Sequence[Source], indent: str) -> Iterator[str]:
    beside = " ".join(value for value in fields.values() if isinstance(value, str))
    for key, values in fields.items():
        label = " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]", " ", key).lower().split())
        for value in _flat(values):
            if isinstance(value, dict):
                yield f"{indent}- {label}:"
                yield from _lines(value, sources, f"{indent}  ")
                continue
            text = " ".join((value if isinstance(value, str) else json.dumps(value)).split())
            needs_marker = not isinstance(value, bool | None) and not MARKER.search(text)
            yield f"{indent}- {label}: {text}{_marker(text, label, beside, sources) if needs_marker else ''}"


def _flat(value: Any) -> list[Any]:
    return [each for item in value for each in _flat(item)] or [None] if isinstance(value, list) else [value]


def _marker(value: str, label: str, beside: str, sources: Sequence[Source]) -> str:
    """Of the passages that hold the value, the one that is most about its field and its neighbours."""
    claim, field, neighbours = Claim(value), Claim(f"{label} {value}"), Claim(beside)
    holders = [
        (_share(field, source) + _share(neighbours, source), -number)
        for number, source in enumerate(sources, 1)
        if (claim.given_figures([source]) or _share(claim, source) >= _LEAST_OVERLAP)
        and claim.supported_by([source], Source(""))
    ]
    return f" [{-max(holders)[1]}]" if holders else ""


def _share(claim: Claim, source: Source) -> float:
    return len(claim.terms & source.terms) / len(claim.terms) if claim.terms else 0


def _unmarked(value: Any, passages: Sequence[Passage]) -> Any:
    if isinstance(value, dict):
        return {key: _unmarked(each, passages) for key, each in value.items()}
    if isinstance(value, list):
        return [_unmarked(each, passages) for each in value]
    if isinstance(value, str) and not any(value in passage.text for passage in passages):
        return _MARKERS.sub("", value) or value
    return value


def _refuse(problems: Sequence[tuple[Sequence[Any], str]]) -> None:
    if problems:
        lines = (f"{'.'.join(map(str, path)) or 'the object'}: {text[:200]}" for path, text in problems)
        raise Misfit("; ".join(list(lines)[:_PROBLEMS_SHOWN]))


def _validator_of(schema: dict[str, Any]) -> Any:
    import jsonschema
    import referencing
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    kind = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    registry = referencing.Registry[Any]()  # Empty, so that no reference is fetched.
    try:
        kind.check_schema(schema)
        resolver = registry.resolver_with_root(DRAFT202012.create_resource(schema))
        for reference in _references(schema):
            resolver.lookup(reference)
    except jsonschema.SchemaError as error:
        place = ".".join(map(str, error.absolute_path))
        raise InputError(f"output is not a JSON schema: at {place}, {error.message[:200]}.") from None
    except Unresolvable as error:
        raise InputError(
            f"output refers to {error.ref!r:.80}, which is not in it. Add it to $defs."
        ) from None
    return kind(schema, registry=registry, format_checker=kind.FORMAT_CHECKER)


def _references(part: Any) -> Iterator[str]:
    if isinstance(part, dict) and isinstance(part.get("$ref"), str):
        yield part["$ref"]
    for each in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        yield from _references(each)
