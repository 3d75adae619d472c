"""Users."""

from typing import Annotated

from fastapi import APIRouter, Depends

from thenar.api import answers, forms
from thenar.api.access import Admin
from thenar.api.paging import one_more, page
from thenar.api.reading import Reads
from thenar.api.runtime import Run
from thenar.service import administration, erasure

router = APIRouter(tags=["users"])

OneUser = Annotated[forms.OneUser, Depends(Reads(forms.OneUser))]


@router.get("/users")
async def list_users(
    run: Run, caller: Admin, form: Annotated[forms.ListUsers, Depends(Reads(forms.ListUsers))]
) -> answers.UserPage:
    """List a gallery's users, in order of id."""
    gallery, found = await run.look_up(administration.list_users, caller, **one_more(form))
    return answers.UserPage(gallery=gallery, **page(form, found, by="user_id"))


@router.get("/users/{user_id:path}")
async def get_user(run: Run, caller: Admin, form: OneUser) -> answers.User:
    """Show one user. Percent-encode the id."""
    return answers.User(**await run.look_up(administration.get_user, caller, **form.model_dump()))


@router.delete("/users/{user_id:path}", status_code=204)
async def delete_user(run: Run, caller: Admin, form: OneUser) -> None:
    """Erase a user: their crops, their features and their share of the weights."""
    await run.change(erasure.delete_user, caller, **form.model_dump())
