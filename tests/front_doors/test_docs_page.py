"""/docs, in a real browser, sends what curl would."""

import json
import re

import pytest

from tests.service.calls import TABLE, ended, newest_job


@pytest.mark.parametrize(
    ("operation", "fields"),
    [("smote", {"missing": ["0.8444", "0.4206"]}), ("chain", {"steps": json.dumps([{"method": "random-under"}])})],
)
def test_only_what_is_filled_in_is_sent_and_a_list_as_repeated_fields(page, shared_server, operation, fields):
    fields, client = {"target": "label"} | fields, shared_server.client
    # Swagger UI goes over the whole spec at each keystroke.
    spec, path = client.get("/openapi.json").json(), f"/v1/resample/{operation}"
    spec["paths"] = {path: {"post": spec["paths"][path]["post"] | {"responses": {"200": {"description": "Done."}}}}}
    page.route("**/openapi.json", lambda route: route.fulfill(json=spec))
    page.clock.install()
    page.goto(f"{shared_server.url}/docs#/resample/resample_{operation}")
    page.get_by_role("button", name="Try it out").click()
    page.locator("tr[data-property-name=file] input[type=file]").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": TABLE}
    )
    for name, value in fields.items():
        row = page.locator(f"tr[data-property-name={name}]")
        is_list = row.get_by_role("button", name=re.compile("^Add")).count()
        for text in value if isinstance(value, list) else [value]:
            if is_list:
                row.get_by_role("button", name=re.compile("^Add")).click()
            row.locator("input[type=text], textarea").last.fill(text)
            page.clock.run_for(1000)  # Swagger UI takes a value only after a pause in the typing.
    with page.expect_response(f"**/v1/resample/{operation}") as answer:
        page.get_by_role("button", name="Execute").click()
    assert answer.value.ok, answer.value.text()

    from_page = ended(client, answer.value.headers["x-rebalance-job"])
    client.post(f"/v1/resample/{operation}", files={"file": ("a.csv", TABLE)}, data=fields).raise_for_status()
    assert from_page["lineage"] == ended(client, newest_job(client)["id"])["lineage"]
