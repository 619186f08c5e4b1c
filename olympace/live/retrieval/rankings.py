"""Two ways to score a corpus against a problem: by its words, and by its meaning."""

import os
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from olympace.errors import InputError, needs_extra
from olympace.live.retrieval.corpus import Note

Scores = NDArray[np.float64]
KEY_FIELD_WEIGHT = 3  # our assumption: the write-up says only that these fields count for more

_WORD = re.compile(r"[^\W\d_]{2,}")


def _key_fields(entry: Note) -> str:
    return ". ".join(filter(None, (entry.title, entry.topics, entry.techniques, entry.signals)))


class Bm25:
    def __init__(self, entries: Sequence[Note]) -> None:
        # bm25s starts JAX where it is installed, and JAX would take most of the GPU from vLLM.
        os.environ.setdefault("JAX_PLATFORMS", "cpu")
        with needs_extra("live"):
            import bm25s
            from bm25s.stopwords import STOPWORDS_EN_PLUS

        self._common, self._count = frozenset(STOPWORDS_EN_PLUS), len(entries)
        documents = [
            self._words(_key_fields(entry)) * KEY_FIELD_WEIGHT
            + self._words(f"{entry.insights} {entry.sketch} {entry.code}")
            for entry in entries
        ]
        if not any(documents):
            raise InputError("the corpus has no words to search by")
        self._index = bm25s.BM25()
        self._index.index(documents, show_progress=False)

    def _words(self, text: str) -> list[str]:
        """A LaTeX command counts as its word, and a plural as its singular."""
        return [word.removesuffix("s") for word in _WORD.findall(text.casefold()) if word not in self._common]

    def scores(self, text: str) -> Scores:
        words = self._words(text)
        return np.asarray(self._index.get_scores(words), float) if words else np.zeros(self._count)


class Embeddings:
    """Cosines under a sentence-transformers model. It runs on the CPU, since the GPU is vLLM's."""

    def __init__(self, entries: Sequence[Note], embedder: str) -> None:
        with needs_extra("embeddings"):
            from sentence_transformers import SentenceTransformer
        try:
            self._model = SentenceTransformer(embedder, device="cpu")
        except (OSError, ValueError) as error:
            raise InputError(
                f"the embedder {embedder!r} cannot be loaded; offline, name its folder ({error!s:.300})"
            ) from error
        self._vectors = self._encode([f"{_key_fields(entry)}. {entry.insights}" for entry in entries])

    def _encode(self, texts: list[str]) -> Scores:
        whole = [text.encode(errors="replace").decode() for text in texts]
        return np.asarray(
            self._model.encode(whole, normalize_embeddings=True, show_progress_bar=False), float
        )

    def scores(self, text: str) -> Scores:
        return np.asarray(self._vectors @ self._encode([text])[0])


def hybrid(by_words: Scores, by_meaning: Scores) -> Scores:
    """Half of each, both scaled to run from 0 to 1."""
    return (_scaled(by_words) + _scaled(by_meaning)) / 2


def _scaled(scores: Scores) -> Scores:
    return np.asarray((scores - scores.min()) / (np.ptp(scores) or 1.0))


def best(scores: Scores, count: int) -> list[int]:
    """The places of the highest scores, the earlier entry first in a tie."""
    return [int(index) for index in np.argsort(-scores, kind="stable")[:count]]
