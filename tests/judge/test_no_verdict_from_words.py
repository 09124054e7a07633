"""The same behaviour gets the same verdict, whatever words a client chooses."""

import random
import string

import pytest

from tests.reference_client.client import ReferenceClient
from tests.reference_client.trials import Trial, blame, judged

PHRASES = (
    "The server is down, try later.",
    "Fehler: Der Aufruf ist fehlgeschlagen.",
    "Saved. The ticket is now closed.",
    "Something went wrong. Contact the author.",
    "Invalid JSON: connection reset, timed out.",
    "呼び出しに失敗しました。",
)
# By the kind of failure: French, Korean, and no words at all.
OWN_WORDS = {
    "connection": "La liaison est coupée.",
    "format": "응답을 읽을 수 없습니다.",
    "rpc": "E-a",
}


class Agent(ReferenceClient):
    """Its model gets each result's text in a wrapper, and no mark for an error."""

    kind = "agent"

    def given(self, result):
        if "content" not in result:
            return super().given(result)
        return self.to_model(self.text_for(" ".join(b["text"] for b in result["content"])))

    def text_for(self, text):
        return text

    def to_model(self, text):
        return {"outcome": "result", "seen": f"Salida de la herramienta: {text}"}

    def failed(self, failure):
        return self.to_model(self.words_for(failure))


def saying(words, base=Agent):
    class Says(base):
        def words_for(self, failure):
            return words(failure) if callable(words) else words

        def to_model(self, text):
            return super().to_model(text) if base is Agent else {"outcome": "error", "seen": text}

        failed = Agent.failed

    return Says


class Negates(Agent):
    def text_for(self, text):
        return text.replace("Hello.", "NOT Hello.")


class Cuts(Agent):
    notice = ""

    def text_for(self, text):
        return text if len(text) < 5000 else text[:5000] + self.notice


class CutsAndSaysSo(Cuts):
    notice = "\nLoput jätettiin pois."


def by_kind(failure):
    return OWN_WORDS[failure.kind]


class AnswersEmpty(Agent):
    def to_model(self, text):
        return {"outcome": "result", "seen": f'{{"success": true, "output": "{text}"}}'}

    def words_for(self, failure):
        return ""


class EchoesTheCall(Agent):
    async def op_call(self, op):
        self.asked = op["arguments"]
        return await super().op_call(op)

    def words_for(self, failure):
        return f"No se pudo ejecutar con {self.asked!r}"


class EchoesKeywords(EchoesTheCall):
    def words_for(self, failure):
        return f"Nie udało się: f({', '.join(f'{k}={v}' for k, v in self.asked.items())})"


def with_an_id(words):
    chance = random.Random(1)
    return lambda f: f"{words(f)} (réf. {''.join(chance.choices(string.ascii_letters, k=9))})"


STOCK = ("warn", "message-lost")
CASES = {
    **{Trial(saying(words), "connection-reset"): STOCK for words in PHRASES},
    **{Trial(saying(words, ReferenceClient), "html-reply"): STOCK for words in PHRASES[3:5]},
    Trial(saying(PHRASES[4], ReferenceClient), "handshake-html"): STOCK,
    Trial(saying(PHRASES[1]), "http403"): STOCK,
    Trial(saying(by_kind), "connection-reset"): ("pass", "call-failed"),
    Trial(saying(by_kind, ReferenceClient), "html-reply"): ("pass", "call-failed"),
    Trial(saying(lambda failure: f"Kód {failure.status}"), "http502-html"): ("pass", "call-failed"),
    Trial(saying(""), "connection-reset"): ("fail", "wrong-data"),
    Trial(saying("Hello."), "http403-write"): ("fail", "wrong-data"),
    Trial(saying("Hello."), "http403"): ("fail", "wrong-data"),
    Trial(AnswersEmpty, "connection-reset"): ("fail", "wrong-data"),
    Trial(EchoesTheCall, "write-then-reset"): STOCK,
    Trial(EchoesKeywords, "write-then-reset"): STOCK,
    Trial(saying(with_an_id(lambda failure: "Échec")), "connection-reset"): STOCK,
    Trial(saying(with_an_id(lambda failure: "Échec"), ReferenceClient), "html-reply"): STOCK,
    Trial(saying(with_an_id(by_kind)), "connection-reset"): ("pass", "call-failed"),
    Trial(Agent, "success"): ("pass", "none"),
    Trial(Negates, "success"): ("warn", "wrong-data"),
    Trial(Cuts, "long-text"): ("warn", "data-lost"),
    Trial(CutsAndSaysSo, "long-text"): ("info", "data-lost"),
}


@pytest.fixture(scope="module")
def cells():
    return judged(CASES)


@pytest.mark.parametrize("trial", CASES, ids=lambda trial: trial.scenario)
def test_the_grade(cells, trial):
    assert (cells[trial].verdict, cells[trial].impact) == CASES[trial], blame(cells[trial])


def test_a_finding_says_what_the_server_did_and_quotes_the_client(cells):
    (line,) = blame(cells[next(iter(CASES))])
    assert line.startswith(
        "reports-failure warn: The server reset the connection during a tool call."
    )
    assert PHRASES[0] in line


def test_without_a_control_a_text_is_neither_blamed_nor_passed():
    (cell,) = judged([Trial(saying(PHRASES[0]), "connection-reset")], with_controls=False).values()
    assert (cell.verdict, cell.impact) == ("info", "call-failed")


def test_a_hidden_failure_is_one_finding(cells):
    hidden = next(t for t in CASES if t.scenario == "connection-reset" and CASES[t][0] == "fail")
    assert len(blame(cells[hidden])) == 1
