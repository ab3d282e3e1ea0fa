"""Embedding and reranking against sentence-transformers, on the same models, texts and threads.

sentence-transformers needs PyTorch, so it has an environment of its own: give that as --python.
"""

import json
import subprocess
import sys
import time

PASSAGES, QUESTIONS, CANDIDATES, ROUNDS = 200, 10, 20, 3


def measured(embed, score, job):
    """The best time of several rounds for each task, and the last round's results."""
    embed(job["texts"][:2]), score("warm", job["texts"][:2])
    seconds, results = {"embed": [], "rerank": []}, {}
    for round_number in range(ROUNDS):
        # The spaces make no token, and keep a cache from answering.
        asked = [(question + " " * round_number, texts) for question, texts in job["pairs"]]
        began = time.perf_counter()
        results["vectors"] = embed(job["texts"]).tolist()
        between = time.perf_counter()
        results["scores"] = [score(question, texts).tolist() for question, texts in asked]
        seconds["embed"].append(between - began)
        seconds["rerank"].append(time.perf_counter() - between)
    return results | {task: min(times) for task, times in seconds.items()}


def theirs(job):
    import torch
    from sentence_transformers import CrossEncoder, SentenceTransformer

    torch.set_num_threads(job["threads"])
    embedder = SentenceTransformer(job["embedder"], device="cpu")
    reranker = CrossEncoder(job["reranker"], device="cpu", max_length=job["pair_tokens"])
    return measured(
        embedder.encode, lambda question, texts: reranker.predict([(question, t) for t in texts]), job
    )


def main():
    import numpy as np
    from harness import arguments, print_table, read_rows, stemmed_bm25

    from graphcrew.models.encoders import hub
    from graphcrew.models.encoders.embedder import load_embedder
    from graphcrew.models.encoders.reranker import MAX_TOKENS, load_reranker
    from graphcrew.models.encoders.transformer import THREADS
    from graphcrew.settings import Settings

    parser = arguments(__doc__)
    parser.add_argument("--python", required=True, help="a Python that has sentence-transformers")
    given, settings = parser.parse_args(), Settings()
    rows = read_rows(given.data / "mtrag" / "corpus.jsonl")
    texts = {row["id"]: row["text"][:1200] for row in rows}
    questions = [row["question"] for row in read_rows(given.data / "mtrag" / "questions.jsonl")[:QUESTIONS]]
    found = stemmed_bm25(rows)(questions, CANDIDATES)
    job = {
        "texts": list(texts.values())[:PASSAGES],
        "pairs": [(q, [texts[each] for each in ids]) for q, ids in zip(questions, found, strict=True)],
        "threads": THREADS,
        "pair_tokens": MAX_TOKENS,
        **{setting: str(hub.fetch(setting, name)) for setting, name in hub.local_models(settings).items()},
    }
    ours = measured(load_embedder(settings).embed_passages, load_reranker(settings).score, job)
    other = json.loads(
        subprocess.check_output([given.python, __file__, "--theirs"], input=json.dumps(job).encode())
    )
    cosine = (np.array(ours["vectors"]) * other["vectors"]).sum(axis=1).mean()
    alike = np.corrcoef(np.ravel(ours["scores"]), np.ravel(other["scores"]))[0, 1]
    tasks = (
        ("embed", PASSAGES, f"cosine {cosine:.3f}"),
        ("rerank", QUESTIONS * CANDIDATES, f"r {alike:.3f}"),
    )
    print_table(
        [f"texts a second, {THREADS} threads", "graphcrew", "sentence-transformers", "ratio", "agreement"],
        [
            [task, f"{n / ours[task]:.1f}", f"{n / other[task]:.1f}", f"{other[task] / ours[task]:.2f}", same]
            for task, n, same in tasks
        ],
    )


if __name__ == "__main__":
    if sys.argv[1:] == ["--theirs"]:
        json.dump(theirs(json.load(sys.stdin)), sys.stdout)
    else:
        main()
