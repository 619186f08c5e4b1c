"""Cancel the least sure attempt and start another: olympace compare baseline examples/least_sure.py:swap"""

from olympace.policy import GoOn, Submit, equal_share, majority, solvers, top_two


def swap(view, attempts=8, stop=4, every_s=60.0):
    if not view.finished and not view.running:
        return GoOn(solvers(attempts), ask_by_s=min(every_s, equal_share(view)))
    if top_two(view.finished)[0] >= stop or not view.running or view.elapsed_s >= equal_share(view):
        return Submit(majority(view.finished))
    rated = [attempt for attempt in view.running if attempt.confidence is not None]
    due = len(rated) > 1 and view.elapsed_s >= max(attempt.started_s for attempt in view.running) + every_s
    cancel = [min(rated, key=lambda attempt: attempt.confidence).id] if due else []
    return GoOn(solvers(len(cancel)), cancel, ask_by_s=min(view.elapsed_s + every_s, equal_share(view)))
