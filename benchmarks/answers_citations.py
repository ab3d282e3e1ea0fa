"""What the citation check marks: right answers, errors that people labelled, and planted wrong figures."""

import random
import re
from pathlib import Path

from harness import arguments, print_table, read_rows

from graphcrew.answers.citations import check_citations
from graphcrew.answers.markers import blank_code
from graphcrew.evidence import Passage
from graphcrew.language.sentences import sentence_spans

FIGURE = re.compile(r"(?<![\[\w.,-])\d[\d,]*(?:\.\d+)?(?![\]\w]|\. )")


def share(verdicts: list[bool]) -> str:
    return f"{sum(verdicts) / len(verdicts):.1%} ({sum(verdicts)}/{len(verdicts)})"


def passage(text: str, document: str = "", location: str = "", title: str = "", **_: object) -> Passage:
    return Passage(passage_id=text, document=document, location=location, title=title, text=text)


def written(data: Path, show: bool) -> list[list[str]]:
    """Each answer as it is, then with one digit of one figure changed."""
    marked, caught, chance = [], [], random.Random(0)
    for row in read_rows(data / "real" / "written-answers.jsonl"):
        cited = {each["number"]: passage(**each) for each in row["passages"]}
        passages = [cited.get(number, passage("")) for number in range(1, max(cited) + 1)]
        reply, question = row["reply"], row["question"]
        before = check_citations(reply, passages, question=question).unsupported
        marked.append(bool(before))
        if show and before:
            print(question, *before, sep="\n    ")
        figures = list(FIGURE.finditer(blank_code(reply)))
        for figure in chance.sample(figures, min(len(figures), 5)):
            at = chance.choice([at for at in range(*figure.span()) if reply[at].isdigit()][:3])
            wrong = f"{reply[:at]}{(int(reply[at]) + chance.randint(1, 8) - 1) % 9 + 1}{reply[at + 1 :]}"
            caught.append(
                bool(set(check_citations(wrong, passages, question=question).unsupported) - set(before))
            )
    return [["`real/`: right answers", share(marked)], ["`real/`: one digit changed", share(caught)]]


def ragtruth(data: Path) -> list[list[str]]:
    """By sentence, with every passage cited. Thresholds were set on the train split."""
    marked: dict[tuple[str, bool], list[bool]] = {}
    for row in read_rows(data / "ragtruth" / "claims.jsonl"):
        passages = [passage(text) for text in row["passages"]]
        for start, end in sentence_spans(row["response"]):
            if len((sentence := row["response"][start:end]).split()) >= 4:
                is_wrong = any(
                    span["start"] < end and start < span["end"] for span in row["unsupported_spans"]
                )
                cited = f"{sentence} [1-{len(passages)}]"
                verdict = bool(check_citations(cited, passages, question=row["question"] or "").unsupported)
                for part in (row["split"], "all"):
                    marked.setdefault((part, is_wrong), []).append(verdict)
    return [
        [f"`ragtruth`, {part}: {'un' * is_wrong}supported sentences", share(marked[part, is_wrong])]
        for part, is_wrong in sorted(marked)
    ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--show", action="store_true", help="Print the right answers' marked sentences.")
    given = parser.parse_args()
    print_table(["Text", "Marked"], [*written(given.data, given.show), *ragtruth(given.data)])


if __name__ == "__main__":
    main()
