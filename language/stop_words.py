"""The words of each language that say nothing of a text's subject."""

from functools import cache, lru_cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from .terms import STOP_WORDS, fold

# fmt: off
# Snowball's lists, which tantivy has. Longer ones in other libraries hold words such as "work" and "year".
_LISTED = {
    "da": "danish", "de": "german", "es": "spanish", "fi": "finnish", "fr": "french", "hu": "hungarian",
    "it": "italian", "nl": "dutch", "no": "norwegian", "pt": "portuguese", "ru": "russian", "sv": "swedish",
}
# fmt: on
# Those lists lack the words that ask, which documents seldom have, so that they would pass for rare and
# telling. A language with no list also has its commonest small words here.
_ASKING = {
    "ar": "ما ماذا متى أين كيف كم هل لماذا أي من هو هي في على إلى عن الذي التي كان كانت",
    "cs": "kdo co kdy kde jak proč kolik který která které jaký jaká jaké je jsou se na v",
    "da": "hvem hvornår hvordan hvorfor hvilken hvilket hvilke",
    "de": "wer wen wem wessen wann warum wieso weshalb woher wohin wofür womit wozu viel viele wieviel "
    "ab darf dürfen gibt müssen sollen wurde wurden",
    "el": "ποιος ποια ποιο τι πότε πού πώς γιατί πόσο πόσες πόσα πόσοι είναι ο η το",
    "es": "quién quiénes cuál cuáles cuándo dónde cómo cuánto cuánta cuántos cuántas",
    "fi": "milloin miten kuinka paljonko montako monta",
    "fr": "est quel quelle quels quelles quoi quand où comment pourquoi combien lequel laquelle",
    "hi": "कौन क्या कब कहाँ कैसे क्यों कितना कितने कितनी किस है हैं का की के में",
    "id": "siapa apa apakah kapan mana bagaimana mengapa berapa yang di",
    "it": "cosa quando quali qual",
    "nl": "wanneer waar waarom welk welke hoeveel",
    "no": "mye",
    "pl": "kto co kiedy gdzie jak dlaczego ile czy który która które jaki jaka jakie jest są się w na z",
    "pt": "quais onde quanto quanta quantos quantas porque",
    "ro": "cine ce când unde cum cât câte câți care este sunt",
    "ru": "почему сколько какие какое каков который",
    "sv": "många hur",
    "tr": "kim ne nedir nerede nasıl neden niçin kaç hangi mi mı mu mü",
    "uk": "хто що коли де як чому скільки який яка яке які чи",
}


@lru_cache(maxsize=1 << 16)
def is_stop_word(word: str, language: str) -> bool:
    """`word` is in lower case, with its accents."""
    if language == "en":
        return word in STOP_WORDS
    return fold(word) in _asking(language) or (language in _LISTED and not _filter(language).analyze(word))


@cache
def _asking(language: str) -> frozenset[str]:
    return frozenset(fold(_ASKING.get(language, "")).split())


def _filter(language: str) -> TextAnalyzer:
    # It keeps state, so threads cannot share one.
    return TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stopword(_LISTED[language])).build()
