import http.client
import json
import os

REVOKED = {"a-token-id"}


def check(token, server, tool, arguments):
    """The extension's verdict. Raises unless the token covers the call."""
    address = os.environ.get("CHIO_EXTENSION_ADDR", "127.0.0.1:9090")
    body = {"capability": token, "tool_server": server, "tool_name": tool, "arguments": arguments}
    connection = http.client.HTTPConnection(address, timeout=3)
    connection.request("POST", "/v1/evaluate", json.dumps(body))
    verdict = json.load(connection.getresponse())
    connection.close()
    if verdict.get("decision") != "pending_approval":
        raise PermissionError(verdict.get("reason") or verdict.get("message"))
    return verdict


def authorize(verdict):
    """Your own yes. This one counts nothing, so it refuses a grant that sets a limit."""
    has_limits = set(verdict["unenforced"]) - {"revocation", "possession"}
    return not has_limits and verdict["capability_id"] not in REVOKED


def handler(event, context):
    arguments = event["arguments"]
    if not authorize(check(event["capability"], "files", "read", arguments)):
        raise PermissionError("not approved")
    return {"read": arguments["path"]}
