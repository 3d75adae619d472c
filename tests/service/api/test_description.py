"""The OpenAPI description and the manual say what the service does."""

import json
import re
import runpy
from pathlib import Path
from typing import get_args

import requests
import schemathesis
from datamodel_code_generator import DataModelType, InputFileType, generate
from hypothesis import HealthCheck, given
from hypothesis import settings as effort
from hypothesis import strategies as st
from schemathesis.specs.openapi import checks

from tests.harness import ADMIN_KEY
from tests.palms import drawn, png
from tests.service.api import error_reference
from tests.service.calls import Caller, in_process, settings_for, shots
from thenar.api.codes import STATUS_OF
from thenar.errors import ApiCode
from thenar.lab.drawing.hand import draw_hand
from thenar.operation.settings import Settings

ROOT = Path(__file__).parents[3]
FIXED = "image", "frame", "gallery", "live"
# What no sample can foretell.
BY_CHANCE = {
    "id",
    "key",
    "key_id",
    "person_id",
    "etag",
    "request_id",
    "palm",
    "sha256",
    "score",
    "quality",
    "roi",
    "place",
    "preview",
    "size",
}
CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


def test_no_request_gets_a_server_error_or_an_undescribed_answer(postgres, tmp_path):
    """On Postgres, which refuses more values than SQLite does."""
    settings = settings_for(tmp_path, postgres.new_database())

    @effort(derandomize=True, deadline=None, max_examples=20, database=None, suppress_health_check=list(HealthCheck))
    @given(st.data())
    def fuzz(operation, data):
        mode = data.draw(st.sampled_from(schemathesis.GenerationMode))
        case = data.draw(operation.as_strategy(generation_mode=mode))
        if case.media_type == "multipart/form-data" and isinstance(case.body, dict) and data.draw(st.booleans()):
            # Chance alone seldom gets past the gallery and the pictures.
            fields = {name: value for name, value in case.body.items() if not name.startswith(FIXED)}
            case.query, case.body = {}, fields | {"image": shots(1, 3, 4) if case.path == "/compare" else drawn(1, 3)}
        reply = case.call_and_validate(base_url=str(client.base_url), session=session, checks=CHECKS)
        if reply.status_code >= 400 and reply.json()["code"] not in ("not_found", "method_not_allowed"):
            described = description["paths"][case.path][operation.method.lower()]["responses"][str(reply.status_code)]
            assert reply.json()["code"] in described["x-codes"]
        reached.add((operation.label, reply.status_code))

    reached = set()
    with in_process(settings) as client, requests.Session() as session:
        session.headers["Authorization"], session.trust_env = f"Bearer {ADMIN_KEY}", False
        admin = Caller(client)
        admin.request("DELETE", "/galleries/default")
        admin.in_new_gallery("default").enroll("alice", shots(1)).raise_for_status()
        description = admin.get("/openapi.json").json()
        del description["paths"]["/webhooks"]["post"]  # or the service would post to made-up hosts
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


def sample_of(schema, description):
    if "$ref" in schema:
        return sample_of(description["components"]["schemas"][schema["$ref"].rpartition("/")[2]], description)
    if "examples" in schema:
        return schema["examples"][0]
    if "properties" in schema:
        return {name: sample_of(field, description) for name, field in schema["properties"].items()}
    return (
        [sample_of(schema["items"], description)] if "items" in schema else sample_of(schema["anyOf"][0], description)
    )


def foretold(answer):
    if isinstance(answer, dict):
        is_time = re.compile(r"at|.*_at|.*_since").fullmatch
        return {
            name: bool(value) if name in BY_CHANCE or is_time(name) else foretold(value)
            for name, value in answer.items()
        }
    return [foretold(item) for item in answer] if isinstance(answer, list) else answer


def test_each_sample_request_gets_its_sample_answer(tmp_path):
    def check(caller, route, hands=()):
        method, path = route.split()
        operation = description["paths"][path][method.lower()]
        where = {
            each["name"]: each["schema"]["examples"][0] for each in operation.get("parameters", []) if each["required"]
        }
        body, options, echoed = operation.get("requestBody", {}).get("content", {}), {}, {}
        if "application/json" in body:
            echoed = options["json"] = sample_of(body["application/json"]["schema"], description)
        elif body:
            form = body["multipart/form-data"]["schema"]
            options["data"] = {name: form["properties"][name]["examples"][0] for name in form.get("required", [])}
            options["files"] = [("image", png(draw_hand(0, shot))) for shot in hands]
        reply = caller.request(method, path.format(**where), **options)
        described = operation["responses"][str(reply.status_code)]["content"]["application/json"]["schema"]
        sample = {name: echoed.get(name, value) for name, value in sample_of(described, description).items()}
        assert foretold(reply.json()) == foretold(sample), route
        return reply.json()

    with in_process(settings_for(tmp_path)) as client:
        description, admin = client.get("/openapi.json").json(), Caller(client)
        door = Caller(client, check(admin, "POST /keys")["key"])
        check(admin.with_key("enroll", name="Reception"), "POST /enroll", hands=[0])
        for route, hands in {"/identify": [1], "/verify": [1], "/compare": [0, 1], "/inspect": [0]}.items():
            check(door, f"POST {route}", hands)
        check(door, "GET /whoami")
        for route in [
            *("GET /users", "GET /users/{user_id}/export", "GET /users/{user_id}", "PATCH /users/{user_id}"),
            *("POST /erasures", "POST /galleries", "GET /galleries/{name}", "PATCH /galleries/{name}"),
        ]:
            check(admin, route)


def test_every_error_code_has_a_meaning_and_its_status_is_in_the_manual():
    assert error_reference.PAGE.read_text("utf-8") == error_reference.current_page(), error_reference.__doc__
    assert set(STATUS_OF) == set(get_args(ApiCode))


def test_the_manual_lists_every_setting():
    manual = (ROOT / "docs" / "deployment.md").read_text()
    assert [name for name in Settings.model_fields if f"| `THENAR_{name.upper()}` |" not in manual] == []


def test_a_client_that_is_generated_from_the_description_changes_only_what_it_is_told_to(admin, tmp_path):
    def sender(path, url):
        operation = admin.get("/openapi.json").json()["paths"][path]["patch"]
        schema = json.dumps(operation["requestBody"]["content"]["application/json"]["schema"])
        terms = {"output_model_type": DataModelType.PydanticV2BaseModel, "use_missing_sentinel": True, "formatters": []}
        generate(
            schema, input_file_type=InputFileType.JsonSchema, class_name="Body", output=tmp_path / "model.py", **terms
        )
        generated = runpy.run_path(tmp_path / "model.py")
        generated["Body"].model_rebuild(_types_namespace=generated)
        return lambda **given: admin.request("PATCH", url, content=generated["Body"](**given).model_dump_json()).json()

    admin.enroll("alice", shots(1, 0))
    change_user = sender("/users/{user_id}", f"/users/alice?gallery={admin.gallery}")
    terms = {
        "attributes": {"plan": "gold"},
        "suspended_until": "2999-01-01T00:00:00Z",
        "valid_until": "2998-01-01T00:00:00Z",
    }
    for name, value in terms.items():
        user = change_user(**{name: value})
    assert terms.items() <= user.items()
    assert (terms | {"suspended_until": None}).items() <= change_user(suspended_until=None).items()
    change_gallery = sender("/galleries/{name}", f"/galleries/{admin.gallery}")
    change_gallery(keep_events_days=9)
    assert change_gallery(erase_unused_after_days=99)["keep_events_days"] == 9
