"""Who may call what. A route names its caller's type before its form, so no stranger's body is ever read."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from thenar.api.problems import route_of
from thenar.errors import ThenarError
from thenar.service.service import Service
from thenar.store.keys import Key, Role
from thenar.turns import PARTY

_bearer = HTTPBearer(scheme_name="key", description="An API key.", auto_error=False)


class Needs:
    def __init__(self, role: Role, *, untied: bool = False) -> None:
        self.role = role
        self.untied = untied

    async def __call__(
        self, request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
    ) -> Key:
        if bearer is None:
            raise ThenarError("unauthorized", "Send a key in the header `Authorization: Bearer KEY`.")
        key: Key = await request.state.runtime.check(Service.key, bearer.credentials)
        request.state.key_id = key.id
        if not key.has_role(self.role):
            raise ThenarError("forbidden", f"This needs a key with the role {self.role!r}, not {key.role!r}.")
        if self.untied and key.gallery is not None:
            raise ThenarError("wrong_gallery", "This route spans galleries. Use a key that is not tied to one.")
        PARTY.set(f"{key.id} {request.method} {route_of(request)}")
        request.state.admission.begin(PARTY.get())
        return key


Matcher = Annotated[Key, Depends(Needs("match"))]
Enroller = Annotated[Key, Depends(Needs("enroll"))]
Admin = Annotated[Key, Depends(Needs("admin"))]
Operator = Annotated[Key, Depends(Needs("admin", untied=True))]
