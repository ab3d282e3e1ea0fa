"""Every error as an HTTP status and one line, with no traceback."""

import logging
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from starlette.responses import JSONResponse

from ..access.principal import Forbidden
from ..errors import GraphcrewError, InputError, root_cause
from ..index.corrections import UnknownCorrection
from ..mcp_server.guard import refuse
from ..runs.ownership import BudgetSpent
from ..runs.records import StalePause, ThreadBusy, UnknownRun
from .dispatcher import ServerBusy
from .uploads import NameTaken, NotUploaded, TooLarge

_STATUSES: dict[type[GraphcrewError], HTTPStatus] = {  # The narrowest first.
    UnknownRun: HTTPStatus.NOT_FOUND,
    UnknownCorrection: HTTPStatus.NOT_FOUND,
    NotUploaded: HTTPStatus.NOT_FOUND,
    Forbidden: HTTPStatus.FORBIDDEN,
    StalePause: HTTPStatus.CONFLICT,
    BudgetSpent: HTTPStatus.TOO_MANY_REQUESTS,
    NameTaken: HTTPStatus.CONFLICT,
    TooLarge: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    ThreadBusy: HTTPStatus.CONFLICT,
    ServerBusy: HTTPStatus.TOO_MANY_REQUESTS,
    InputError: HTTPStatus.UNPROCESSABLE_ENTITY,
    GraphcrewError: HTTPStatus.SERVICE_UNAVAILABLE,
}
_NAME_CHARS = 80

_log = logging.getLogger(__name__)


def explain(error: Exception) -> tuple[HTTPStatus, str]:
    cause = root_cause(error)
    if isinstance(cause, RequestValidationError):
        return HTTPStatus.UNPROCESSABLE_ENTITY, _wrong_field(cause)
    for kind, status in _STATUSES.items():
        if isinstance(cause, kind):
            return status, str(cause)
    # The text of an unforeseen error may hold a path or a key, so it stays in the server's log.
    _log.error("A request failed", exc_info=error)
    line = f"The server failed with {type(cause).__name__}. Start it with GRAPHCREW_DEBUG=1 to see where."
    return HTTPStatus.INTERNAL_SERVER_ERROR, line


def refusal(error: Exception) -> JSONResponse:
    status, line = explain(error)
    return refuse(status, line, {"Retry-After": "1"} if isinstance(error, ServerBusy) else None)


def _wrong_field(error: RequestValidationError) -> str:
    fault = error.errors()[0]
    if fault["type"] == "json_invalid" or len(fault["loc"]) == 1:
        return "The body is not a JSON object. Send one, with the header Content-Type: application/json."
    name = ascii(str(fault["loc"][1])[:_NAME_CHARS])
    if fault["loc"][1] == "file" and fault["type"] != "extra_forbidden":
        return "There is no file. Send it as the multipart field `file`, as curl -F file=@NAME does."
    if fault["type"] == "extra_forbidden":
        return f"There is no field {name}. /openapi.json lists the fields."
    return f"The field {name} is wrong: {fault['msg']}."
