"""A server's access file as it is now, and who holds a token."""

from collections.abc import Awaitable, Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import GraphcrewError, InputError
from .audit import AuditLog
from .principal import ANY_DOCUMENT, Forbidden, Principal, User
from .rules import Rules, read_file

if TYPE_CHECKING:
    from .oidc import Provider

# No account's name has a colon, so nobody at the provider can pose as one.
_FROM_PROVIDER = "oidc:"


class Gate:
    """A file that is wrong raises `InputError` here. `tell` hears of what befalls the file later."""

    def __init__(self, path: str | Path, home: Path, tell: Callable[[str], None] = lambda line: None) -> None:
        self._path, self._tell = Path(path).expanduser().absolute(), tell
        self._data: bytes | None = None
        self._fault: str | None = None
        self._provider: Provider | None = None
        self._load()
        self.audit = AuditLog(home)

    def rules(self) -> Rules:
        """The file is read for each request: a change that keeps its size and time must count too."""
        try:
            self._load()
        except InputError as error:
            if self._fault != str(error):
                self._tell(f"Requests are refused until this is mended. {error}")
            self._fault = str(error)
            # The cause may quote the file, and the caller may be anyone.
            raise GraphcrewError("The server's access file is wrong. Ask its owner to mend it.") from None
        self._fault = None
        return self._rules

    def provider(self) -> "Provider | None":
        self.rules()
        return self._provider

    async def holder_of(self, token: str) -> User | None:
        rules, provider = self.rules(), self._provider
        if (user := rules.holder_of(token)) or not (provider and (claims := await provider.claims(token))):
            return user
        from .oidc import groups_in

        label = claims.get("email") or claims.get("preferred_username") or claims["sub"]
        groups = groups_in(claims, provider.config.groups_claim)
        return rules.member(_FROM_PROVIDER + claims["sub"], str(label), groups)

    def afresh(self, user: User) -> User | None:
        """The user by the rules as they are now, for work that outlasts its request. None once revoked."""
        rules = self.rules()
        if user.name.startswith(_FROM_PROVIDER):
            return rules.member(user.name, user.label, user.groups) if rules.oidc else None
        return rules.user(user.name) if user.name in rules.users else None

    def admit(self, user: User) -> Principal:
        # A provider may sign in the whole world, and a run costs tokens even if it can read nothing.
        if user.name.startswith(_FROM_PROVIDER) and not user.groups:
            raise Forbidden(f"{user.label} is in none of this server's groups. Ask its owner for access.")
        return Principal(user, self._reader(user))

    def _reader(self, user: User) -> Callable[[str, Collection[str]], Awaitable[None]]:
        async def note_read(tool: str, documents: Collection[str]) -> None:
            if tool:
                named = sorted({*documents} - {ANY_DOCUMENT})
                self.audit.record(user.name, "read", tool=tool, documents=named)

        return note_read

    def _load(self) -> None:
        if (data := read_file(self._path)) == self._data:
            return
        rules = Rules.parse(data, self._path)
        if rules.oidc is None:
            self._provider = None
        elif self._provider is None or self._provider.config != rules.oidc:
            from .oidc import Provider

            self._provider = Provider(rules.oidc)
        self._rules, self._data = rules, data
