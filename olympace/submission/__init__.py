"""Writing a Kaggle submission: one notebook that carries Olympace and a policy, and its companion."""

from olympace.submission.writing import Submission, write_submission

__all__ = ["Submission", "write_submission"]
