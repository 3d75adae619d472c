"""Galleries."""

from typing import Annotated

from fastapi import APIRouter, Depends

from thenar.api import answers, forms
from thenar.api.access import Admin, Operator
from thenar.api.description import errors
from thenar.api.paging import one_more, page
from thenar.api.reading import Reads
from thenar.api.runtime import Run
from thenar.service import administration, erasure

router = APIRouter(tags=["galleries"])

OneGallery = Annotated[forms.OneGallery, Depends(Reads(forms.OneGallery))]


@router.post("/galleries", status_code=201, responses=errors(409))
async def create_gallery(
    run: Run, caller: Operator, form: Annotated[forms.NewGallery, Depends(Reads(forms.NewGallery))]
) -> answers.Gallery:
    """Create a gallery: a set of users who are searched together."""
    return answers.Gallery(**await run.change(administration.create_gallery, caller, **form.model_dump()))


@router.get("/galleries")
async def list_galleries(
    run: Run, _caller: Operator, form: Annotated[forms.Paging, Depends(Reads(forms.Paging))]
) -> answers.Page[answers.Gallery]:
    """List the galleries, in order of name."""
    found = await run.look_up(administration.list_galleries, **one_more(form))
    return answers.Page[answers.Gallery](**page(form, found, by="name"))


@router.get("/galleries/{name}")
async def get_gallery(run: Run, caller: Admin, form: OneGallery) -> answers.Gallery:
    """Show one gallery."""
    return answers.Gallery(**await run.look_up(administration.get_gallery, caller, name=form.name))


@router.delete("/galleries/{name}", status_code=204)
async def delete_gallery(run: Run, caller: Admin, form: OneGallery) -> None:
    """Erase a gallery with all its users, and end the keys that are tied to it."""
    await run.change(erasure.delete_gallery, caller, name=form.name)
