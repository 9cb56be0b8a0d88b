"""Results for the tests of the HTML pages, and ways to read a page."""

from cueline.model.messages import Reply, ToolCall
from tests.reports.samples import check, result, run, turn

MARKUP = '</script><!--<script><b class="said">{{ 7*7 }}</b><img src="x.png">&amp;'


def simple(name, outcome, reply="Hello", **more):
    return result(run(turn(reply, check(outcome))), name=name, **more)


def mixed():
    return [
        simple("Greets", "passed", tags=("chat",)),
        result(name="Later", outcome="skipped", reason="not built yet"),
        simple("Polite", "unsure", tags=("chat",)),
        simple("Price", "passed", Reply("Un CAFÉ", tool_calls=[ToolCall("find", {"sku": "M-9"})]), tags=("shop",)),
        result(run(turn(None, error="KeyError: 'id'", traceback="in agent")), name="Crash"),
        simple("Refund", "failed", tags=("shop",)),
    ]


def names(page):
    return page.locator(".name").all_inner_texts()


def counts(page):
    return " ".join(" ".join(page.locator(".filters button").all_inner_texts()).split())


def marks(page, within="#list"):
    return page.locator(f"{within} mark:visible").all_text_contents()


def box(page, words):
    """Where the first occurrence of some words in a reply is drawn."""
    script = """(words) => {
      const walker = document.createTreeWalker(document.querySelector(".agent .bubble"), NodeFilter.SHOW_TEXT);
      while (walker.nextNode()) {
        const at = walker.currentNode.data.indexOf(words);
        if (at < 0) continue;
        const range = new Range();
        range.setStart(walker.currentNode, at);
        range.setEnd(walker.currentNode, at + words.length);
        return range.getBoundingClientRect().toJSON();
      }
    }"""
    return page.evaluate(script, words)
