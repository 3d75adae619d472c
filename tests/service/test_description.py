"""The OpenAPI description and the manual say what the service does."""

import re
from pathlib import Path

import pytest
import schemathesis
from hypothesis import HealthCheck
from hypothesis import settings as effort
from hypothesis import strategies as st
from schemathesis.specs.openapi import checks

from tests.palms import drawn
from tests.service.calls import Caller, in_process, settings_for, shots
from thenar.api.problems import STATUSES
from thenar.imaging import refusals
from thenar.settings import Settings

ROOT = Path(__file__).parents[2]
CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]

schemathesis.openapi.format("binary", st.sampled_from([drawn(1, 3), drawn(2), drawn(1)[:900]]) | st.binary())


@pytest.fixture(scope="module")
def fuzzed(backend, tmp_path_factory):
    with in_process(settings_for(tmp_path_factory.mktemp("fuzzed"), backend())) as client:
        admin = Caller(client)
        admin.request("DELETE", "/galleries/default")
        admin.in_new_gallery("default").enroll("alice", shots(1)).raise_for_status()
        yield admin


@pytest.fixture
def description(fuzzed):
    return schemathesis.openapi.from_dict(fuzzed.get("/openapi.json").json())


described = schemathesis.pytest.from_fixture("description")


@described.parametrize()
@effort(derandomize=True, deadline=None, max_examples=15, database=None, suppress_health_check=list(HealthCheck))
def test_no_request_gets_a_server_error_or_an_undescribed_answer(fuzzed, case):
    headers = {"Authorization": f"Bearer {fuzzed.key}"}
    case.call_and_validate(base_url=str(fuzzed.client.base_url), headers=headers, checks=CHECKS)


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
    statuses = {code: str(status) for status, codes in STATUSES.items() for code in codes}

    assert (raised | set(statuses)) - set(listed) == set()
    assert [code for code in listed if f'"{code}"' not in source] == []
    assert [code for code, status in listed.items() if status not in (statuses.get(code, "422"), "-")] == []


def test_the_manual_lists_every_setting():
    manual = (ROOT / "docs" / "deployment.md").read_text()
    assert [name for name in Settings.model_fields if f"| `THENAR_{name.upper()}` |" not in manual] == []
