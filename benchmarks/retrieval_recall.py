"""Recall of each ranking on the example corpus: python benchmarks/retrieval_recall.py [EMBEDDER]

Each problem has one right entry. One model wrote the corpus, the problems and the labels.
"""

import json
import sys
from pathlib import Path

from olympace.live.retrieval.corpus import EXAMPLE, read_corpus
from olympace.live.retrieval.rankings import Bm25, Embeddings, best, hybrid
from olympace.live.retrieval.retriever import MAX_OVERLAP, OVERLAP_DEPTH

entries = read_corpus(EXAMPLE)
lines = Path(__file__).with_name("retrieval_problems.jsonl").read_text(encoding="utf-8").splitlines()
problems = [json.loads(line) for line in lines]
right = [[entry.title for entry in entries].index(problem["entry"]) for problem in problems]


def found(rankings, depth):
    return [wanted in best(scores, depth) for scores, wanted in zip(rankings, right, strict=True)]


bm25 = Bm25(entries)
methods = {"BM25": [bm25.scores(problem["problem"]) for problem in problems]}
if len(sys.argv) > 1:
    embeddings = Embeddings(entries, sys.argv[1])
    methods["embedder"] = [embeddings.scores(problem["problem"]) for problem in problems]
    methods["hybrid"] = list(map(hybrid, methods["BM25"], methods["embedder"]))

print(f"{len(problems)} model-labelled problems, {len(entries)} entries")
for name, rankings in methods.items():
    print(f"{name:10}", *(f"top {depth}: {sum(found(rankings, depth)):2}" for depth in (1, 3, 5)), sep="   ")
if "hybrid" in methods:
    opens = [
        len({*best(words, OVERLAP_DEPTH)} & {*best(meaning, OVERLAP_DEPTH)}) <= MAX_OVERLAP
        for words, meaning in zip(methods["BM25"], methods["embedder"], strict=True)
    ]
    useful = sum(is_open and hit for is_open, hit in zip(opens, found(methods["hybrid"], 3), strict=True))
    print(f"The overlap gate opens on {sum(opens)}; the right entry is in the top 3 of {useful} of them")
