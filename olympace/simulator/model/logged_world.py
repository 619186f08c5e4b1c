"""A world made of logged attempts in place of the fitted model. Each row is played at most once a problem."""

from collections import Counter
from collections.abc import Iterator
from statistics import median
from typing import TYPE_CHECKING, NamedTuple

from olympace.errors import InputError
from olympace.policy.records import Rules
from olympace.simulator.model.draws import Draw, ProblemFacts
from olympace.simulator.model.parameters import Parameters
from olympace.simulator.model.world import BLOCK, ORDER, PROBLEMS, SOLVERS, BaseWorld, Block

if TYPE_CHECKING:
    import pandas as pd


class PooledProblem(NamedTuple):
    truth: int
    rows: tuple[Draw, ...]


class Pool(NamedTuple):
    problems: tuple[PooledProblem, ...]
    warnings: tuple[str, ...]

    def widened(self, rules: Rules) -> Rules:
        """The rules, with room for every true answer in the log."""
        truths = [problem.truth for problem in self.problems]
        return rules._replace(
            min_answer=min(rules.min_answer, *truths), max_answer=max(rules.max_answer, *truths)
        )


def pool_of(table: "pd.DataFrame") -> Pool:
    """The pool in an attempt table. Only solvers that ended by themselves, at labelled problems, count."""
    if missing := [name for name in ("problem", "answer", "tokens") if name not in table.columns]:
        raise InputError(f"the pool lacks the columns {', '.join(missing)}")
    optional = ["run", "truth", "python_calls", "python_errors", "entropy", "finish", "role", "launched"]
    table = table.reindex(columns=["problem", "answer", "tokens", *optional])
    solvers = table[table["role"].isna() | table["role"].isin(["solve"])]
    ended = solvers[~solvers["finish"].isin(["cancelled", "failed", "lost"]) & solvers["tokens"].notna()]
    labelled = ended[ended["truth"].notna()]
    if labelled.empty:
        raise InputError("the pool has no attempts with a true answer: it needs a truth column")
    problems = tuple(
        PooledProblem(int(rows["truth"].iloc[0]), tuple(_plays(rows)))
        for _, rows in labelled.groupby(["problem", "truth"], sort=True, observed=True)
    )
    warnings = []
    if len(labelled) < len(ended):
        warnings.append(
            f"{len(ended) - len(labelled):,} attempts with no true answer are left out of the pool."
        )
    shown = ended.groupby(["run", "problem"], dropna=False, observed=True)["launched"].agg(["size", "max"])
    if cut := max(int((shown["max"] - shown["size"]).clip(lower=0).sum()), len(solvers) - len(ended)):
        warnings.append(
            f"An early stop or a deadline censored this log: {cut:,} attempts were cut off and are missing. "
            "The pool is shorter and agrees more than real attempts do; `calibrate` corrects for that."
        )
    return Pool(problems, tuple(warnings))


def _plays(rows: "pd.DataFrame") -> Iterator[Draw]:
    columns = rows[["answer", "tokens", "python_calls", "python_errors", "entropy"]].astype(object)
    for answer, tokens, calls, errors, entropy in columns.where(columns.notna(), None).to_numpy().tolist():
        answer = None if answer is None else int(answer)
        entropy = None if entropy is None else float(entropy)
        yield Draw(answer, max(1, int(tokens)), int(calls or 0), int(errors or 0), entropy, answer)


class PoolWorld(BaseWorld):
    def __init__(
        self,
        pool: Pool,
        parameters: Parameters,
        rules: Rules,
        seed: int,
        run: int,
        same_problems: bool,
        rerun: bool,
    ) -> None:
        super().__init__(parameters, rules, seed, run, rerun)
        shuffled = self._generator(PROBLEMS, any_run=same_problems).permutation(len(pool.problems)).tolist()
        placing = self._generator(ORDER)
        places = placing.permutation(rules.problems).tolist()
        self._problems = [pool.problems[shuffled[place % len(shuffled)]] for place in places]
        self._judges_luck = placing.standard_normal(rules.problems).tolist()
        if parameters.order:
            self._problems.sort(key=_accuracy, reverse=parameters.order < 0)
        dealing = self._generator(SOLVERS)
        self._deals = [dealing.permutation(len(problem.rows)).tolist() for problem in self._problems]
        self.truths = [problem.truth for problem in self._problems]

    def rows(self, problem: int) -> int:
        return len(self._deals[problem])

    def _draw_block(self, index: int, notes: bool) -> Block:
        block = []
        for (_, rows), deal in zip(self._problems, self._deals, strict=True):
            for ordinal in range(index * BLOCK, (index + 1) * BLOCK):
                row = rows[deal[ordinal % len(rows)]]
                # Past the last row an attempt still takes a logged time, but has no answer to give.
                block.append(row if ordinal < len(rows) else row._replace(answer=None, held=None))
        return Block(*zip(*block, strict=True))

    def facts(self, problem: int) -> ProblemFacts:
        truth, rows = pooled = self._problems[problem]
        call_rate = sum(row.tool_calls for row in rows) / sum(row.tokens for row in rows)
        tokens = median(row.tokens for row in rows)
        return ProblemFacts(
            truth, _accuracy(pooled), tokens, call_rate, None, self._judges_luck[problem], self._answers
        )

    def voting_limit(self) -> int:
        won = 0
        for truth, rows in self._problems:
            counts = Counter([row.answer for row in rows if row.answer is not None])
            won += counts.pop(truth, 0) > max(counts.values(), default=0)
        return won


def _accuracy(problem: PooledProblem) -> float:
    return sum(row.answer == problem.truth for row in problem.rows) / len(problem.rows)
