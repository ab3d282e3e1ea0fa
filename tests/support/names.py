"""A stand-in for the entity model, which knows a few words. It proves wiring, and never the model's skill."""

from pathlib import Path

import numpy as np

from graphcrew.ingest.graph.judging import judge_names
from graphcrew.library import Library
from graphcrew.models.encoders.tagger import KINDS
from graphcrew.search.lookup import list_entities
from graphcrew.settings import Settings
from support.files import write_files

PEOPLE = {"David", "James", "Maren", "Holt", "Ivo", "Snell"}


class Tagger:
    fingerprint = "scripted"

    def __init__(self):
        self.asked = []

    def reads(self, language):
        return language in ("", "en")

    def judge(self, snippets):
        self.asked += [text[start:end] for text, start, end in snippets]
        return np.eye(len(KINDS))[[KINDS.index(self._kind(*snippet)) for snippet in snippets]]

    def _kind(self, text, start, end):
        if text[start:end] == "Ok":
            return ""
        if text.endswith(" in ", 0, start):
            return "GEO"
        return "PERSON" if PEOPLE & set(text[start:end].split()) else "ORGANIZATION"


def library_of(files, docs="docs", **options):
    return Library.open(Settings.load(docs=write_files(Path(docs), files), **options))


def typed(library, tagger=None, progress=lambda *_: None, **options):
    judge_names(library.store, library.current, tagger or Tagger(), progress, **options)
    return library


def listed(library, filters=None):
    found = list_entities(library.current(), limit=1_000, filters=filters)
    return {each.name: (each.type, each.mentions) for each in found.entities}
