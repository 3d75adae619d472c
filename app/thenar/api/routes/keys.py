"""Keys."""

from typing import Annotated

from fastapi import APIRouter, Depends

from thenar.api import answers, forms
from thenar.api.access import Matcher, Operator
from thenar.api.description import errors
from thenar.api.paging import one_more, page
from thenar.api.reading import Reads
from thenar.api.runtime import Run
from thenar.service import administration

router = APIRouter(tags=["keys"])


@router.post("/keys", status_code=201)
async def create_key(
    run: Run, caller: Operator, form: Annotated[forms.NewKey, Depends(Reads(forms.NewKey))]
) -> answers.NewKey:
    """Make a key. It is shown this once, and only its hash is stored."""
    return answers.NewKey(**await run.change(administration.create_key, caller, **form.model_dump()))


@router.get("/keys")
async def list_keys(
    run: Run, _caller: Operator, form: Annotated[forms.Paging, Depends(Reads(forms.Paging))]
) -> answers.Page[answers.Key]:
    """List the keys that work."""
    found = await run.look_up(administration.list_keys, **one_more(form))
    return answers.Page[answers.Key](**page(form, found, by="id"))


@router.delete("/keys/{id}", status_code=204, responses=errors(409))
async def revoke_key(run: Run, caller: Operator, form: Annotated[forms.OneKey, Depends(Reads(forms.OneKey))]) -> None:
    """Revoke a key, at once and on every replica. The last admin key cannot be revoked."""
    await run.change(administration.revoke_key, caller, key_id=form.id)


@router.get("/whoami", summary="Who Am I")
async def whoami(
    run: Run, caller: Matcher, _form: Annotated[forms.Form, Depends(Reads(forms.Form))]
) -> answers.Identity:
    """Show what the calling key may do."""
    usable = await run.look_up(administration.galleries_of, caller)
    return answers.Identity.model_validate({"key_id": caller.id, "galleries": usable, **vars(caller)})
