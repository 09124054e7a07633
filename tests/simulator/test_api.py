import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from tests.support.command import eventually, spar_in_process
from tests.support.simulator import SimulatorProcess, each_fixture

HEALTH = "/sim/v1/services/payment-gateway/health"


@each_fixture
def test_it_answers_as_the_fixture_says(simulator, fixture):
    began = datetime.now(UTC).replace(microsecond=0)
    reply = simulator.get(fixture["request"]["target"], fixture["request"]["tenant"])
    body, expected = reply.json, fixture["response"]["body"]
    if "checkedAt" in expected:
        assert began <= datetime.fromisoformat(body["checkedAt"]) <= datetime.now(UTC)
        body["checkedAt"] = expected["checkedAt"]
    assert {"status": reply.status, "body": body} == fixture["response"]


def test_incidents_come_newest_first_and_can_be_filtered(simulator):
    def incidents(query):
        return simulator.get(f"/sim/v1/incidents?{query}").json["incidents"]

    every = incidents("limit=100")
    times = [incident["openedAt"] for incident in every]
    assert len(every) > 20
    assert times == sorted(times, reverse=True)
    assert incidents("") == incidents("limit=&serviceId=&severity=") == every[:20]
    assert incidents("severity=SEV3&limit=4") == [i for i in every if i["severity"] == "SEV3"][:4]
    assert incidents("serviceId=auth-service") == [
        incident for incident in every if incident["serviceId"] == "auth-service"
    ]
    for query in ("limit=0", "limit=101", "limit=-1", "limit=two", "limit=%D9%A3", "severity=sev1"):
        assert simulator.get(f"/sim/v1/incidents?{query}").status == 400


def test_what_another_tenant_has_looks_like_what_does_not_exist(simulator):
    def answer(path, tenant):
        reply = simulator.get(path, tenant)
        return reply.status, reply.body

    for owner, other in (("acme", "globex"), ("globex", "acme"), ("acme", "nobody")):
        for incident in simulator.get("/sim/v1/incidents?limit=100", owner).json["incidents"]:
            path = f"/sim/v1/incidents/{incident['incidentId']}"
            assert answer(path, owner)[0] == 200
            assert answer(path, other) == answer("/sim/v1/incidents/inc-0", owner)
    assert answer(HEALTH, "globex") == answer("/sim/v1/services/nothing/health", "globex")
    assert simulator.get("/sim/v1/incidents", "nobody").json == {"incidents": []}
    shared_name = "/sim/v1/services/auth-service/health"
    found = [simulator.get(shared_name, tenant).json for tenant in ("acme", "globex")]
    assert [service["lastDeployment"]["version"] for service in found] == ["1.9.0", "7.0.3"]


@pytest.mark.parametrize("tenant", [None, "", "caf\xe9"])
def test_each_read_needs_a_tenant(simulator, tenant):
    for path in (HEALTH, "/sim/v1/incidents", "/sim/v1/incidents/inc-7f3a91"):
        reply = simulator.get(path, tenant)
        assert (reply.status, reply.json["error"]) == (400, "missing_tenant")


def test_other_paths_and_methods_are_refused_and_the_log_holds_no_id(simulator):
    assert simulator.get("/private-words").status == 404
    assert simulator.fetch("POST", "/sim/v1/incidents/inc-7f3a91").status == 405
    eventually(lambda: "POST /sim/v1/incidents/{id} 405" in simulator.stderr)
    assert not any(word in simulator.stderr for word in ("private-words", "inc-7f3a91", "acme"))


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        (b'{"mode": "outtage"}', "Did you mean 'outage'?"),
        (b'{"mode": "empty", "seconds": 1}', "Only the fault mode latency"),
        (b'{"mode": "latency", "seconds": -1}', "from 0 to"),
        (b'{"fault": "outage"}', '"mode"'),
        (b'{"mode": "\xff"}', '"mode"'),
        (b"", '"mode"'),
    ],
)
def test_a_bad_switch_is_explained_and_changes_nothing(simulator, body, advice):
    reply = simulator.fetch("PUT", "/sim/v1/fault", body)
    assert reply.status == 400
    assert advice in reply.json["message"]
    assert simulator.fetch("GET", "/sim/v1/fault").json["mode"] == "none"


def test_a_caller_can_have_a_mode_of_its_own(simulator):
    def statuses():
        return [simulator.get(HEALTH, **headers).status for headers in (one, {})]

    one = {"X-Caller-Id": "one"}
    simulator.switch("outage", one)
    assert statuses() == [503, 200]
    simulator.switch("error")
    assert statuses() == [500, 500]
    simulator.fetch("DELETE", "/sim/v1/fault")
    assert statuses() == [200, 200]


def test_a_database_file_is_seeded_once_and_keeps_its_changes(tmp_path):
    file = tmp_path / "ops.db"
    with SimulatorProcess("--db", file, "--fault", "outage") as first:
        assert first.get(HEALTH).status == 503
    with closing(sqlite3.connect(file, isolation_level=None)) as db:
        db.execute("UPDATE services SET health = 'healthy' WHERE id = 'payment-gateway'")
        with SimulatorProcess("--db", file) as second:
            assert second.get(HEALTH).json["health"] == "healthy"
            db.execute("DROP TABLE deployments")
            broken = second.get(HEALTH)
    assert (broken.status, broken.json["error"]) == (500, "storage_failed")


def test_bad_starts_get_one_message(simulator, tmp_path):
    text, foreign = tmp_path / "notes.txt", tmp_path / "foreign.db"
    text.write_text("Not a database, and not to be overwritten.")
    with closing(sqlite3.connect(foreign)) as db:
        db.execute("CREATE TABLE theirs (id)")
    before = text.read_bytes(), foreign.read_bytes()
    for words, status, said in [
        (("--port", 0, "--db", text), 2, "not a database"),
        (("--port", 0, "--db", foreign), 2, "another program's"),
        (("--port", 0, "--fault", "latancy"), 2, "Did you mean 'latency'?"),
        (("--port", simulator.port), 3, "already in use"),
    ]:
        done = spar_in_process("simulator", *words)
        assert (done.returncode, done.stdout) == (status, "")
        assert said in done.stderr
    assert before == (text.read_bytes(), foreign.read_bytes())
