"""Reads what an agent sent: its final text, its answer to an invoke, and its report of a crash."""

from collections.abc import Iterable
from typing import Any

from cueline.support.errors import TargetError
from cueline.support.plain import json_text
from cueline.support.secrets import clipped

IN_RESPONSE = ("expectReplies", "stream")
"""The delivery modes in which the replies come in the HTTP response."""
# What the default error handlers of the Python and JavaScript SDKs say.
_CRASH_TEXTS = ("Exception caught :", "The agent encountered an error or bug.")


def final_text(activities: Iterable[dict[str, Any]]) -> str | None:
    """The text that a user sees in the end, after all updates, deletions and streams."""
    texts: dict[object, object] = {}
    # A stream's final message has an id of its own, and can be updated under either.
    streams: dict[str, object] = {}
    for position, activity in enumerate(activities):
        id = str(activity["id"]) if activity.get("id") else None
        stream = _stream_info(activity)
        match activity.get("type"):
            case "messageDelete" if id:
                texts.pop(streams.get(id, id), None)
            case _ if is_progress(activity):
                pass
            case "messageUpdate" if id:
                texts[streams.get(id, id)] = activity.get("text")
            case "message":
                # Only an id that the callback server gave out is sure to be unique.
                place: object = position if id is None or id in texts else id
                if stream.get("streamId"):
                    place = streams.setdefault(str(stream["streamId"]), place)
                    streams[str(id)] = place
                texts[place] = activity.get("text")
    return "\n".join(text for text in texts.values() if isinstance(text, str) and text) or None


def is_progress(activity: dict[str, Any]) -> bool:
    """Whether the activity only shows that a reply is on its way."""
    return activity.get("type") == "typing" or _stream_info(activity).get("streamType") in ("informative", "streaming")


def _stream_info(activity: dict[str, Any]) -> dict[str, Any]:
    for entity in entities if isinstance(entities := activity.get("entities"), list) else ():
        if isinstance(entity, dict) and str(entity.get("type")).lower() == "streaminfo":
            return entity
    return data if isinstance(data := activity.get("channelData"), dict) else {}


def require_no_crash(activities: Iterable[dict[str, Any]]) -> None:
    """Raises if an activity reports a crash. The status cannot show one: the SDK answers HTTP 202 even then."""
    for activity in activities:
        match activity:
            case {"type": "message", "text": str(text)} if text.startswith(_CRASH_TEXTS):
                report = text
            case {"type": "trace", "label": "TurnError"}:
                report = str(activity.get("value") or "TurnError")
            case _:
                continue
        raise TargetError(f"the agent crashed. Its log has the traceback. It reported: {clipped(report, 400)}")


def expected_replies(response: dict[str, Any], *, invoke: bool) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The activities in the response to an `IN_RESPONSE` input, and the response as normal delivery gives it."""
    body = response["body"]
    if not isinstance(body, dict) or "activities" not in body:
        return [], response
    activities = body["activities"] or []
    if not isinstance(activities, list) or not all(isinstance(activity, dict) for activity in activities):
        raise TargetError(f"the agent's 'activities' is not a list of activities: {clipped(json_text(activities))}")
    if not invoke or not 200 <= response["status"] < 300:
        return activities, response
    for activity in reversed(activities):
        match activity:
            case {"type": "invokeResponse", "value": {"status": int(status)} as value}:
                return activities, {"status": status, "body": value.get("body")}
    if body.get("body") is not None:
        return activities, response | {"body": body["body"]}
    # The envelope's 200 must not pass for the answer to an invoke that nothing handled.
    return activities, {"status": 501, "body": None}
