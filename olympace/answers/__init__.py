"""Reading an integer answer out of a model's text. It uses the standard library alone."""

from olympace.answers.reading import extract_answer

__all__ = ["extract_answer"]
