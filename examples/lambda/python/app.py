"""A Lambda function in Python, which asks capgate's extension about each direct invocation."""

import http.client
import json
import os

REVOKED = {"a-token-id"}
# What a verdict may leave to this function. Revocation is checked below, tokens are taken as
# bearer tokens, and a child's share divides only limits, which are refused.
ACCEPTED = {"revocation", "possession", "sibling_shares"}


def check(token, server, tool, arguments, parent=None):
    """The extension's verdict. Raises unless the token covers the call."""
    address = os.environ.get("CHIO_EXTENSION_ADDR", "127.0.0.1:9090")
    body = {
        "capability": token,
        "parent": parent,
        "tool_server": server,
        "tool_name": tool,
        "arguments": arguments,
    }
    connection = http.client.HTTPConnection(address, timeout=3)
    connection.request("POST", "/v1/evaluate", json.dumps(body))
    verdict = json.load(connection.getresponse())
    connection.close()
    if verdict.get("decision") != "pending_approval":
        raise PermissionError(verdict.get("reason") or verdict.get("message"))
    return verdict


def authorize(verdict):
    """Your own yes. It counts nothing, asks nobody and does not know who is calling, so it
    refuses a grant that sets a limit or has ask (approval), and a token that can delegate
    (possession_required)."""
    if set(verdict["unenforced"]) - ACCEPTED:
        return False
    # Every id of the chain, so that revoking a token revokes its children too.
    return REVOKED.isdisjoint(link["capability_id"] for link in verdict["chain"])


def handler(event, context):
    arguments = event["arguments"]
    verdict = check(event["capability"], "files", "read", arguments, event.get("parent"))
    if not authorize(verdict):
        needs_person = "approval" in verdict["unenforced"]
        raise PermissionError("needs a person's approval" if needs_person else "not approved")
    return {"read": arguments["path"]}
