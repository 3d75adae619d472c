"""The OpenAPI description and the manual say what the service does."""

import re
from pathlib import Path

import requests
import schemathesis
from hypothesis import HealthCheck, given
from hypothesis import settings as effort
from hypothesis import strategies as st
from schemathesis.specs.openapi import checks

from tests.palms import drawn
from tests.service.calls import Caller, in_process, shots
from thenar.api.codes import STATUS_OF
from thenar.imaging import refusals
from thenar.settings import Settings
from thenar.testing import ADMIN_KEY

ROOT = Path(__file__).parents[2]
CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


def test_no_request_gets_a_server_error_or_an_undescribed_answer(settings):
    @effort(derandomize=True, deadline=None, max_examples=20, database=None, suppress_health_check=list(HealthCheck))
    @given(st.data())
    def fuzz(operation, data):
        mode = data.draw(st.sampled_from(schemathesis.GenerationMode))
        case = data.draw(operation.as_strategy(generation_mode=mode))
        if case.media_type == "multipart/form-data" and isinstance(case.body, dict) and data.draw(st.booleans()):
            # Chance alone seldom gets past the gallery and the pictures.
            fields = {name: value for name, value in case.body.items() if not name.startswith(("image", "gallery"))}
            case.query, case.body = {}, fields | {"image": shots(1, 3, 4) if case.path == "/compare" else drawn(1, 3)}
        reply = case.call_and_validate(base_url=str(client.base_url), session=session, checks=CHECKS)
        reached.add((operation.label, reply.status_code))

    reached = set()
    with in_process(settings) as client, requests.Session() as session:
        session.headers["Authorization"], session.trust_env = f"Bearer {ADMIN_KEY}", False
        admin = Caller(client)
        admin.request("DELETE", "/galleries/default")
        admin.in_new_gallery("default").enroll("alice", shots(1)).raise_for_status()
        description = admin.get("/openapi.json").json()
        for operations in description["paths"].values():
            for operation in operations.values():
                operation.pop("security", None)  # or most requests would go with a made-up key
        for operation in schemathesis.openapi.from_dict(description).get_all_operations():
            fuzz(operation.ok())
    assert {
        (f"POST /{route}", status) for route in ("identify", "compare", "inspect") for status in (200, 422)
    } <= reached


def test_every_route_and_field_is_described(app_client):
    description = app_client.get("/openapi.json").json()
    for path, operations in description["paths"].items():
        for operation in operations.values():
            assert operation["description"], path
            assert ("security" in operation) == ("x-role" in operation) == (path not in ("/healthz", "/readyz"))
            bodies = operation.get("requestBody", {}).get("content", {}).values()
            fields = [field for body in bodies for field in body["schema"]["properties"].values()]
            assert all(field["description"] for field in fields + operation.get("parameters", [])), path
    for name, schema in description["components"]["schemas"].items():
        for title, field in schema["properties"].items():
            shown = str(field)
            assert "examples" in shown or "$ref" in shown or "enum" in shown, (name, title)


def test_the_manual_lists_every_error_code_with_its_status():
    source = "".join(file.read_text() for file in (ROOT / "app").rglob("*.py"))
    served = "".join(
        file.read_text()
        for part in ("api", "gallery", "store", "imaging")
        for file in ROOT.glob(f"app/*/{part}/**/*.py")
    )
    raised = set(re.findall(r'(?:Error|super\(\).__init__)\(\s*"([a-z_]+)",', served)) | set(refusals.ADVICE)
    table = re.findall(r"^\| (\d{3}|-) \| `([a-z_]+)` \|", (ROOT / "docs" / "api.md").read_text(), re.MULTILINE)
    listed = {code: status for status, code in table}
    statuses = {code: str(status) for code, status in STATUS_OF.items()}

    assert (raised | set(statuses)) - set(listed) == set()
    assert [code for code in listed if f'"{code}"' not in source] == []
    assert [code for code, status in listed.items() if status not in (statuses.get(code, "422"), "-")] == []


def test_the_manual_lists_every_setting():
    manual = (ROOT / "docs" / "deployment.md").read_text()
    assert [name for name in Settings.model_fields if f"| `THENAR_{name.upper()}` |" not in manual] == []
