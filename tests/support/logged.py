"""Writes messages in OpenAI's chat shape."""

import json


def user(text):
    return {"role": "user", "content": text}


def agent(text, *calls):
    """Each call is an id, a name and arguments."""
    written = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for id, name, arguments in calls
    ]
    return {"role": "assistant", "content": text} | ({"tool_calls": written} if calls else {})


def result(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


def chat(*replies, **keys):
    """A row with one turn for each reply."""
    return {**keys, "messages": [each for at, text in enumerate(replies) for each in (user(f"Ask {at}"), agent(text))]}


def refund(**keys):
    messages = [user("Refund A-42."), agent(None, ("c1", "refund", {"order": "A-42"})), result("c1", "ok")]
    return {**keys, "messages": [*messages, agent("Done.")]}
