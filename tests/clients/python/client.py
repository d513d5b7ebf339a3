"""An agent's round of work, through the official Python SDK.

Usage: client.py (legacy | modern) (URL | PROGRAM ARGUMENT...)

The notebook must have one open conflict. The SDK holds every result to its tool's output schema.
"""

import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.client.subscriptions import ResourceUpdated
from mcp.types import TextResourceContents

MODERN = "2026-07-28"
PLAN = "cairn://plan.md"
DEADLINE_SECONDS = 90


@asynccontextmanager
async def connect(era: str, target: str, arguments: list[str]) -> AsyncIterator[Client]:
    mode = "legacy" if era == "legacy" else "auto"
    if target.startswith("http://"):
        headers = {"Authorization": f"Bearer {os.environ['CAIRN_TOKEN']}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=DEADLINE_SECONDS) as http,
            Client(streamable_http_client(target, http_client=http), mode=mode) as client,
        ):
            yield client
    else:
        server = StdioServerParameters(command=target, args=arguments, env=dict(os.environ))
        async with Client(server, mode=mode) as client:
            yield client


async def call(client: Client, tool: str, **arguments: object) -> dict[str, Any]:
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    assert isinstance(result.structured_content, dict), result
    return result.structured_content


async def correct_a_fact(client: Client) -> None:
    old = await call(client, "remember", title="Deploys need the VPN", body="Connect first.\n")
    found = await call(client, "search_notes", query="deploy")
    assert [hit["id"] for hit in found["hits"]] == [old["id"]], found

    new = await call(client, "remember", title="Deploys need no VPN", supersedes=[old["id"]])
    note = await call(client, "read_note", ref=old["id"])
    assert (note["body"], note["superseded_by"]) == ("Connect first.\n", [new["id"]]), note
    refused = await client.call_tool("edit_note", {"ref": old["id"], "op": "append", "text": "No"})
    assert refused.is_error, refused


async def settle_the_plan(client: Client) -> None:
    (conflict,) = (await call(client, "list_conflicts"))["conflicts"]
    await call(client, "resolve_conflict", id=conflict["id"], text="Ship on Wednesday\n")
    await call(client, "edit_note", ref="plan.md", op="append", text="Agreed.", publish=True)

    (page,) = (await client.read_resource(PLAN)).contents
    assert isinstance(page, TextResourceContents) and "Agreed." in page.text, page


async def main(era: str, target: str, arguments: list[str]) -> None:
    with anyio.fail_after(DEADLINE_SECONDS):
        async with connect(era, target, arguments) as client:
            assert (client.protocol_version == MODERN) == (era == "modern")
            await client.list_tools()
            await correct_a_fact(client)
            if era == "legacy":
                await settle_the_plan(client)
                return
            async with client.listen(resource_subscriptions=[PLAN]) as changes:
                await settle_the_plan(client)
                assert await anext(changes) == ResourceUpdated(uri=PLAN)


if __name__ == "__main__":
    anyio.run(main, sys.argv[1], sys.argv[2], sys.argv[3:])
