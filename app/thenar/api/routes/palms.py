"""The routes that take pictures."""

import base64
from typing import Annotated

import cv2
from fastapi import APIRouter, Depends, Request

from thenar.api import answers, forms
from thenar.api.access import Enroller, Matcher
from thenar.api.description import errors
from thenar.api.reading import Reads
from thenar.api.runtime import Run
from thenar.imaging.crop import CORE
from thenar.imaging.palm import Palm
from thenar.service import enrolment, recognition

router = APIRouter(tags=["palms"])


@router.post("/enroll", status_code=201, responses=errors(409, 429))
async def enroll(
    run: Run, caller: Enroller, form: Annotated[forms.Enroll, Depends(Reads(forms.Enroll))]
) -> answers.Enrolment:
    """Store pictures of a user's palm, or of both palms: all of them, or none. Sending the same files again is safe."""
    done = await run.change(
        enrolment.enroll,
        caller,
        form.uploads,
        gallery=form.gallery,
        user_id=form.user_id,
        mode=form.mode,
        force=form.force,
    )
    images = [answers.EnrolledImage(quality=palm.quality, roi=_corners(palm)) for palm in done.palms]
    return answers.Enrolment(
        user_id=form.user_id, gallery=done.gallery, samples=done.samples, added=done.added, images=images
    )


@router.post("/identify", responses=errors(429))
async def identify(
    request: Request, run: Run, caller: Matcher, form: Annotated[forms.Identify, Depends(Reads(forms.Identify))]
) -> answers.Identification:
    """Find whose palm this is. The default threshold rises with the gallery, to admit 1 stranger in 1,000 at most."""
    found = await run.match(recognition.identify, caller, form.uploads, **form.model_dump())
    user_id, score = found.matches[0] if found.matches else (None, None)
    _note(request, match=bool(found.matches))
    return answers.Identification(
        match=bool(found.matches),
        user_id=user_id,
        score=score,
        threshold=found.threshold,
        candidates=[answers.Candidate.model_validate(match) for match in found.matches],
        gallery=found.gallery,
    )


@router.post("/verify", responses=errors(429))
async def verify(
    request: Request, run: Run, caller: Matcher, form: Annotated[forms.Verify, Depends(Reads(forms.Verify))]
) -> answers.Verification:
    """Check a palm against one user. The score does not depend on who else is enrolled."""
    verdict = await run.match(recognition.verify, caller, form.uploads, **form.model_dump())
    _note(request, match=verdict.match)
    return answers.Verification(match=verdict.match, user_id=form.user_id, **vars(verdict))


@router.post("/compare")
async def compare(
    request: Request, run: Run, caller: Matcher, form: Annotated[forms.Compare, Depends(Reads(forms.Compare))]
) -> answers.Comparison:
    """Check whether two pictures show the same palm. Nothing is stored."""
    verdict = await run.match(recognition.compare, caller, form.uploads, **form.model_dump())
    _note(request, match=verdict.match)
    return answers.Comparison.model_validate(verdict)


@router.post("/inspect")
async def inspect(
    run: Run, caller: Matcher, form: Annotated[forms.Inspect, Depends(Reads(forms.Inspect))]
) -> answers.Inspection:
    """Show what the service sees in a picture, and what to change if it is unusable. Nothing is stored or counted."""
    camera, seen = await run.match(recognition.inspect, caller, form.uploads, **form.model_dump())
    return answers.Inspection(
        usable=seen.refusal is None,
        code=seen.refusal.code if seen.refusal else None,
        advice=seen.refusal.detail if seen.refusal else None,
        quality=seen.palm.quality if seen.palm else None,
        roi=_corners(seen.palm) if seen.palm else None,
        size=seen.size,
        preview=_preview(seen.palm) if seen.palm else None,
        capture=camera.capture,
        gallery=camera.gallery,
    )


def _note(request: Request, *, match: bool) -> None:
    request.state.outcome = "match" if match else "no_match"


def _corners(palm: Palm) -> list[tuple[float, float]]:
    return [(round(x, 1), round(y, 1)) for x, y in palm.roi.tolist()]


def _preview(palm: Palm) -> str:
    _, png = cv2.imencode(".png", palm.crop[0][CORE])
    return f"data:image/png;base64,{base64.b64encode(png.tobytes()).decode()}"
