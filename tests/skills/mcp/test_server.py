import asyncio

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

GUARDED = '''
from skills import skill

@skill(effect="write")
def ring_bell():
    """Ring the bell."""
    return "Rung."

@skill(groups=["managers"])
def payroll():
    """Show the payroll."""
'''


def test_the_official_client_lists_searches_and_calls_what_its_user_may_use(installation):
    (installation.home / "skills/guarded.py").write_text(GUARDED)
    installation.serve()
    user, reviewer = installation.person("user"), installation.person("reviewer", "reviewer")

    async def ask(query, *calls):
        async with (
            httpx2.AsyncClient(headers=user.headers, timeout=60) as http,
            Client(streamable_http_client(f"{installation.url}/mcp{query}", http_client=http)) as client,
        ):
            names = {tool.name for tool in (await client.list_tools()).tools}
            return names, [(await client.call_tool(*call)).structured_content for call in calls]

    stock = ("query_inventory", {"sku_id": "JACKET-001"})
    names, (found, hidden, waiting) = asyncio.run(ask("", stock, ("payroll", {}), ("ring_bell", {})))
    assert ("ring_bell" in names, "payroll" in names) == (True, False)
    assert (found["status"], hidden["code"], waiting["status"]) == ("success", "unknown_skill", "waiting")
    assert waiting["data"]["url"].startswith(f"{installation.url}/waiting/")
    user.post(f"calls/{waiting['data']['call']}/approve/")
    assert user.result_of({"id": waiting["data"]["call"]})["summary"] == "Rung."

    wanted = [("search_skills", {"query": "ring the bell"}), ("run_skill", {"name": stock[0], "arguments": stock[1]})]
    names, (searched, ran) = asyncio.run(ask("?tools=search", *wanted))
    assert (names, searched["data"]["skills"][0]["name"], ran) == ({"search_skills", "run_skill"}, "ring_bell", found)
    assert {row["skill"]: row["chosen"] for row in reviewer.get("usage/").json()["results"]}["query_inventory"] == 2
    assert httpx2.post(f"{installation.url}/mcp").status_code == 401
