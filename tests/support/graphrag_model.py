"""A script for `ScriptedServer` that answers GraphRAG's prompts by rule. It proves wiring, never quality.

Entities are runs of two or more capitalised words, each described by its sentence and related to the next.
"""

import json
import re
from itertools import pairwise

_NAME = re.compile(r"\b[A-Z][A-Za-z]+(?: [A-Z][A-Za-z]+)+\b")


def step_of(request):
    """Which of GraphRAG's prompts this is."""
    if request.schema:
        return {"CommunityReportResponse": "report", "PrimerResponse": "primer"}.get(request.schema)
    marks = {
        "MANY entities and relationships were missed": "gleaning",
        "-Real Data-": "extraction",
        "Description List:": "summary",
        "Create a hypothetical answer": "hypothesis",
        "follow_up_queries": "drift step",
        '"points"': "map",
        "---Analyst Reports---": "reduce",
        "---Data Reports---": "drift reduce",
        "---Data tables---": "answer",
    }
    return next((step for mark, step in marks.items() if mark in request.text), None)


def text_to_extract(request):
    return request.messages[0]["content"].rpartition("\nText: ")[2].rpartition("\n#####")[0]


def mentions(text):
    """(name, sentence) pairs."""
    sentences = (part.strip("#*- ").replace("##", "") for part in re.split(r"(?<=[.!?])\s+|\n", text))
    return [(name, sentence) for sentence in sentences for name in _NAME.findall(sentence)]


def links(text):
    """(name, next name, sentence) triples."""
    return [(a, b, sentence) for (a, _), (b, sentence) in pairwise(mentions(text)) if a != b]


def graphrag_model(request):
    match step_of(request):
        case "extraction":
            return _records(text_to_extract(request))
        case "gleaning":
            return "<|COMPLETE|>"
        case "summary":
            listed = request.last.rpartition("Description List: ")[2].splitlines()[0]
            return " ".join(json.loads(listed)[:3])
        case "report":
            return _report(request.last.rpartition("-----Entities-----")[2])
        case "hypothesis":
            return request.last.splitlines()[0]
        case "primer":
            return {"intermediate_answer": "A start.", "score": 50, "follow_up_queries": ["Who is involved?"]}
        case "map":
            number = re.search(r"^(\d+)\|", request.system, re.MULTILINE)[1]
            return {"points": [{"description": f"A theme [Data: Reports ({number}, +more)]", "score": 80}]}
        case "drift step":
            return {"response": _from_first_source(request), "score": 60, "follow_up_queries": []}
        case "reduce":
            return re.search(r"A theme \[.*?\]", request.system)[0] + "."
        case "drift reduce":
            return "Found " + re.findall(r"\[Data: Sources \(\d+\)\]", request.system)[0] + "."
        case "answer":
            return _from_first_source(request)
    return None


def _records(text):
    records = [f'("entity"<|>{name}<|>ORGANIZATION<|>{sentence})' for name, sentence in mentions(text)]
    records += [f'("relationship"<|>{a}<|>{b}<|>{sentence}<|>5)' for a, b, sentence in links(text)]
    return "\n##\n".join(records) + "\n<|COMPLETE|>"


def _report(table):
    number, name = re.search(r"^(\d+),([^,]+),", table, re.MULTILINE).groups()
    finding = {"summary": name, "explanation": f"{name} is central [Data: Entities ({number})]."}
    return {
        "title": f"Around {name}",
        "summary": f"A community around {name}.",
        "findings": [finding],
        "rating": 5,
        "rating_explanation": "Scripted.",
    }


def _from_first_source(request):
    """The opening words of the first text unit that the engine showed, with its reference."""
    number, text = re.search(r'^id\|text\n(\d+)\|"?\s*(.*)', request.system, re.MULTILINE).groups()
    return f"{' '.join(text.strip('# ').split()[:12]).rstrip('.')} [Data: Sources ({number})]."
