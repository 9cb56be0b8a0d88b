import json
import warnings
from operator import itemgetter

import pytest
from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.output_parsers import JsonOutputParser, StrOutputParser
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
from langchain_core.runnables import RunnableLambda, RunnablePassthrough
from langchain_core.runnables.history import RunnableWithMessageHistory
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langsmith import tracing_context

from cueline.model.messages import Arguments, Image, Message, Reply, ToolCall, Usage
from cueline.support.errors import TargetError
from tests.support.chat_server import completion
from tests.targets.frameworks.contract import Contract, Say, ask, refund

WITH_HISTORY = ChatPromptTemplate([MessagesPlaceholder("earlier"), ("user", "{question}")])
RAG = ChatPromptTemplate.from_template("{facts}: {question}")


@pytest.fixture
def model(loopback):
    loopback.default = completion("Two", usage=(3, 2))
    with tracing_context(enabled=False):
        yield ChatOpenAI(model="scripted", base_url=loopback.base_url, api_key="unused", max_retries=0)


def heard(server):
    return [message["content"] for message in server.requests[-1].json["messages"]]


@pytest.mark.parametrize(
    ("build", "sent"),
    [
        (lambda model: ChatPromptTemplate.from_template("Q: {topic}") | model, ["Q: Three"]),
        (lambda model: WITH_HISTORY | model | StrOutputParser(), ["One", "Two", "Three"]),
        (lambda model: ChatPromptTemplate([("placeholder", "{chat}")]) | model, ["One", "Two", "Three"]),
        (lambda model: (model | StrOutputParser()).with_retry(), ["One", "Two", "Three"]),
        (lambda model: {"facts": lambda _: "F", "question": RunnablePassthrough()} | RAG | model, ["F: Three"]),
        (lambda model: {"facts": lambda _: "F", "question": itemgetter("q")} | RAG | model, ["F: Three"]),
        (lambda model: RunnablePassthrough.assign(facts=lambda _: "F") | RAG | model, ["F: Three"]),
        (lambda model: RunnablePassthrough.assign(answer=WITH_HISTORY | model), ["One", "Two", "Three"]),
    ],
)
async def test_a_chain_gets_the_input_that_it_declares(loopback, model, build, sent):
    assert await ask(build(model), "One", "Three") == Reply("Two", tool_calls=[], usage=Usage(3, 2))
    assert heard(loopback) == sent


async def test_other_variables_come_from_the_context_or_the_parameters(loopback, model):
    with pytest.raises(TargetError, match=r"'facts', 'question'.*'context'"):
        await ask(RAG | model, "Hi")
    await ask(RAG | model, "Hi", context={"facts": "F"})
    assert heard(loopback) == ["F: Hi"]
    await ask(RAG | model, Arguments({"facts": "G", "question": "Why?"}))
    assert heard(loopback) == ["G: Why?"]


async def test_a_chain_with_its_own_history_gets_only_the_new_input(loopback, model):
    histories = {}
    with warnings.catch_warnings(action="ignore"):
        chain = RunnableWithMessageHistory(
            WITH_HISTORY | model,
            lambda id: histories.setdefault(id, InMemoryChatMessageHistory()),
            input_messages_key="question",
            history_messages_key="earlier",
        )
        for _ in range(2):
            await ask(chain, "One", "Three")
            assert heard(loopback) == ["One", "Two", "Three"]


async def test_a_parser_hides_no_ending_and_no_call(loopback, model):
    says = [Say("I can", ending=each) for each in Contract.endings] + [Say(calls=[("refund", {}, "c1")])]
    loopback.script = list(map(Contract().response, says))
    replies = [await ask(model | StrOutputParser(), "Hi") for _ in says]
    assert [(each.text, each.ending) for each in replies[:3]] == [
        ("I can", "refused"),
        (None, "filtered"),
        ("I can", "cut_off"),
    ]
    assert replies[3].tool_calls == [ToolCall("refund", id="c1")]
    assert replies[3].text is None, "an empty text would pass every prohibition"


async def test_a_tool_that_the_chain_runs_has_its_result(loopback, model):
    loopback.script = [Contract().response(Say(calls=[("refund", {"order_id": "A"}, "c1")]))]
    reply = await ask(model | (lambda message: message.tool_calls[0]["args"]) | tool(refund), "Hi")
    assert reply.tool_calls == [ToolCall("refund", {"order_id": "A"}, result="refunded A", id="c1")]


async def test_structured_output_is_json(loopback, model):
    loopback.script = ['{"answer": "Yes", "sure": true}']
    assert json.loads((await ask(model | JsonOutputParser(), "Hi")).text) == {"answer": "Yes", "sure": True}


async def test_the_input_that_a_chain_gives_back_is_no_part_of_its_reply(loopback, model):
    loopback.script = ["No idea", "No idea", '{"question": "Where?", "city": "Rome"}']
    replying = WITH_HISTORY | model | StrOutputParser()
    assert (await ask(RunnablePassthrough.assign(reply=replying), "Where?")).text == "No idea"
    with pytest.raises(TargetError, match="'reply', 'sources' is the reply"):
        await ask(RunnablePassthrough.assign(reply=replying, sources=lambda _: ["A page"]), "Where?")
    structured = await ask(WITH_HISTORY | model | JsonOutputParser(), "Where?")
    assert json.loads(structured.text) == {"question": "Where?", "city": "Rome"}


async def test_a_chain_in_which_no_model_shows_reveals_no_calls(model):
    assert await ask(RunnableLambda(lambda text: text.upper()), "Hi") == Reply("HI")


async def test_what_would_be_lost_or_is_no_reply_is_an_error(model):
    with pytest.raises(TargetError, match="image"):
        await ask(WITH_HISTORY | model, Message("user", ("What?", Image("https://example.com/dot.png"))))
    with pytest.raises(TargetError, match="End it with a model"):
        await ask(WITH_HISTORY, "Hi")
