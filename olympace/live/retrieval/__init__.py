"""Retrieval: notes on techniques, chosen from a corpus and put ahead of the problem."""

from olympace.live.retrieval.retriever import Retriever

__all__ = ["Retriever"]
