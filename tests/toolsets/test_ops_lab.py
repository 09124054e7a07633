"""The ops server in front of a real simulator process, given or embedded."""

import asyncio
import json

import psutil
import pytest

from mcp_spar.base.errors import InputError
from mcp_spar.process.child import is_alive
from mcp_spar.scenarios.library import find_all
from mcp_spar.scenarios.loader import load_file
from mcp_spar.scenarios.model import Scenario
from mcp_spar.server.launch import Launch
from mcp_spar.trace.writer import Trace
from tests.support.command import eventually
from tests.support.peers import HttpCaller, HttpPeer, StdioPeer, text_of, tool_call
from tests.support.simulator import SimulatorProcess

STATUS = {"serviceId": "payment-gateway", "tenant": "acme"}
CALLS = {
    "get_service_status": STATUS,
    "list_recent_incidents": {"tenant": "acme"},
    "get_incident": {"tenant": "acme", "incidentId": "inc-7f3a91"},
}
ERROR, UNAVAILABLE = "UPSTREAM_ERROR", "UPSTREAM_UNAVAILABLE"


@pytest.fixture(scope="module")
def server(running_simulator):
    with StdioPeer("--toolset", "ops", env={"SIMULATOR_URL": running_simulator.url}) as peer:
        yield peer


def outcome(response):
    return (
        json.loads(text_of(response))["error"] if response["result"].get("isError") else "success"
    )


def in_front_of(url, **options):
    scenario = Scenario(toolsets=("ops",))
    return Launch(scenario=scenario, options={"simulator-url": url, **options}).listening(Trace())


async def call(listener, tool="get_service_status", arguments=STATUS):
    message = tool_call(tool, arguments, modern=True)
    return outcome(await asyncio.to_thread(HttpCaller(listener.url).ask, message))


@pytest.mark.parametrize(
    ("mode", "code", "said"),
    [
        ("malformed", ERROR, "The backend's answer was malformed."),
        ("empty", ERROR, "The backend's answer was empty."),
        ("error", ERROR, "The backend answered with HTTP 500."),
        ("outage", UNAVAILABLE, "The backend is unavailable (HTTP 503)."),
        ("reset", UNAVAILABLE, "The connection to the backend broke."),
    ],
)
def test_each_fault_mode_fails_each_tool_until_it_is_cleared(server, simulator, mode, code, said):
    for tool, arguments in CALLS.items():
        simulator.switch(mode)
        assert json.loads(text_of(server.call(tool, arguments))) == {"error": code, "message": said}
        simulator.switch("none")
        assert outcome(server.call(tool, arguments)) == "success"


async def test_latency_fails_a_call_only_above_the_timeout(simulator):
    simulator.switch("latency", seconds=0.3)
    async with in_front_of(simulator.url) as patient:
        assert await call(patient) == "success"
        page = await asyncio.to_thread(HttpCaller(patient.url).fetch, "GET", "/metrics")
        assert b'simulator_request_duration_seconds_bucket{le="0.25"} 0.0' in page.body
    simulator.switch("latency", seconds=8)
    async with in_front_of(simulator.url, **{"read-timeout": "0.1"}) as hasty:
        assert await call(hasty) == UNAVAILABLE


async def test_a_backend_that_has_gone_is_unavailable():
    with SimulatorProcess() as doomed:
        async with in_front_of(doomed.url) as listener:
            assert await call(listener) == "success"
            doomed.process.kill()
            doomed.process.wait()
            assert [await call(listener), await call(listener)] == [UNAVAILABLE] * 2


async def test_the_action_makes_a_shared_simulator_sick_for_one_server_only(simulator):
    async with in_front_of(simulator.url) as one, in_front_of(simulator.url) as other:
        await one.server.act("backend-fault", mode="outage")
        assert [await call(one), await call(other)] == [UNAVAILABLE, "success"]
        with pytest.raises(InputError, match="Did you mean 'empty'"):
            await one.server.act("backend-fault", mode="emty")


@pytest.mark.parametrize("path", find_all("ops"), ids=lambda path: load_file(path).name)
async def test_each_scenario_brings_about_what_its_steps_expect(simulator, path):
    scenario = load_file(path)
    async with in_front_of(simulator.url) as listener:
        for step in scenario.steps:
            if step.action:
                await listener.server.act(step.action, **step.arguments)
            elif "reports-failure" in step.expect:
                assert await call(listener, step.call, step.arguments) in scenario.description
            else:
                assert await call(listener, step.call, step.arguments) == "success"


async def test_a_served_scenario_has_its_sick_backend_until_someone_switches_it(simulator):
    group = {scenario.name: scenario for scenario in map(load_file, find_all("ops"))}
    launch = Launch(scenario=group["ops-outage"], options={"simulator-url": simulator.url})
    async with launch.listening(Trace()) as served, launch.listening(Trace()) as healed:
        assert await asyncio.gather(call(served), call(served)) == [UNAVAILABLE] * 2
        for listener in (served, healed):
            await listener.server.act("backend-fault", mode="none")
            assert await call(listener) == "success"
        served.server.switch(group["ops-empty"], [])
        assert await call(served) == ERROR


@pytest.mark.parametrize("ending", ["stdin closes", "killed"])
def test_an_embedded_simulator_starts_when_needed_and_ends_with_the_server(ending):
    with StdioPeer("--toolset", "ops") as server:
        family = psutil.Process(server.process.pid)
        server.rpc("tools/list")
        assert outcome(server.call("get_service_status", {})) == "INVALID_ARGUMENT"
        assert family.children() == []
        for tool, arguments in CALLS.items():
            server.send(tool_call(tool, arguments, modern=True))
        assert [outcome(server.receive()) for _ in CALLS] == ["success"] * 3
        (child,) = family.children()
        if ending == "killed":
            child.kill()
            eventually(lambda: outcome(server.call("get_service_status", STATUS)) == "success")
            (child,) = family.children()
            server.process.kill()
        else:
            server.process.stdin.close()
        eventually(lambda: not is_alive(child))


def test_with_sign_in_the_tenant_comes_from_the_token(simulator):
    words = ("--toolset", "ops", "--bearer-token", "lab-token")
    with HttpPeer(*words, env={"SIMULATOR_URL": simulator.url}) as server:
        server.headers["Authorization"] = "Bearer lab-token"
        named = server.call("list_recent_incidents", {"tenant": "acme"})
        assert outcome(named) == "success"
        assert server.call("list_recent_incidents")["result"] == named["result"]
        for tenant in ("globex", "nobody", "ACME"):
            assert (
                outcome(server.call("list_recent_incidents", {"tenant": tenant}))
                == "INVALID_ARGUMENT"
            )
        assert (
            b"simulator_request_duration_seconds_count 2.0" in server.fetch("GET", "/metrics").body
        )
