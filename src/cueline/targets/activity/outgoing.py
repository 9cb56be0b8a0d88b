"""Makes the activity that is posted to an agent."""

import mimetypes
from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from cueline.model.messages import Activity, Image, Input, Message
from cueline.support.plain import plain

# The one channel on which error handlers add a TurnError trace, so that a crash is known whatever its wording.
DEFAULT_CHANNEL = "emulator"


def fields_of(input: Input) -> Mapping[str, Any]:
    """Converts an input to the fields of an activity. Images become attachments."""
    if isinstance(input, Activity):
        return input.fields
    fields: dict[str, Any] = {"text": input.text}
    if isinstance(input, Message) and (images := [part for part in input.content if isinstance(part, Image)]):
        fields["attachments"] = [_attachment(image) for image in images]
    return fields


def _attachment(image: Image) -> dict[str, str]:
    attachment = {"contentType": mimetypes.guess_type(image.url)[0] or "image/*", "contentUrl": image.url}
    return attachment | {"name": image.alt} if image.alt else attachment


def completed(
    fields: Mapping[str, Any],
    *,
    service_url: str,
    conversation_id: str = "conversation",
    channel_id: str = DEFAULT_CHANNEL,
) -> dict[str, Any]:
    """A JSON copy of camelCase `fields`, with all that an agent requires. `serviceUrl` is always replaced."""
    activity: dict[str, Any] = plain(fields)
    for name, default in (("type", "message"), ("id", uuid4()), ("channelId", channel_id)):
        activity[name] = _text(activity.get(name), default)
    for name, default in (("conversation", conversation_id), ("from", "user"), ("recipient", "agent")):
        written = activity.get(name)
        account = written if isinstance(written, dict) else {"id": written}
        activity[name] = account | {"id": _text(account.get("id"), default)}
    return activity | {"serviceUrl": service_url}


def _text(value: object, default: object) -> str:
    # The SDK answers a numeric id with HTTP 500.
    return str(default if value in (None, "") else value)
