"""A vote of your own. Try it: olympace compare baseline baseline:vote=examples/my_vote.py:brief"""

from collections import Counter


def brief(attempts):
    """An attempt weighs less the longer it is."""
    weights = Counter()
    for attempt in attempts:
        weights[attempt.answer] += (1 + attempt.tokens) ** -0.5
    return weights.most_common(1)[0][0]
