"""`write_submission`: check everything, simulate the policy, and only then write."""

import hashlib
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from olympace.errors import InputError
from olympace.files import PathLike, check_writable, write_text
from olympace.live.problems import Problem, read_problems
from olympace.policy import Rules, load_policy
from olympace.policy.loading.spec import PolicyLike
from olympace.policy.records import SECONDS_PER_PROBLEM
from olympace.simulator import Comparison, Profile, compare
from olympace.simulator.montecarlo.contenders import contest_rules
from olympace.submission import metadata
from olympace.submission.bundle import Bundle, luggage_of, packed, read_pins, shipped_pins
from olympace.submission.metadata import METADATA_FILE, NOTEBOOK_FILE, Attached, checked, kernel_metadata
from olympace.submission.notebooks import companion_notebook, main_notebook

MAX_NOTEBOOK_BYTES = 1_000_000  # Kaggle's limit on a notebook's source
PRACTICE_START_UP_S = 600.0
COMPANION_FOLDER, COMPANION_NAME = "companion", "olympace-wheels"


@dataclass(frozen=True, kw_only=True)
class Submission:
    folder: Path
    notebook: Path
    companion: Path | None  # its folder; None when the wheels come from elsewhere
    commands: list[str]  # to run in this order, each once the last one's notebook has finished
    expected: Comparison  # simulated
    warnings: list[str]


def write_submission(
    policy: PolicyLike,
    *,
    folder: PathLike,
    user: str | None = None,
    name: str | None = None,
    competition: str = metadata.COMPETITION,
    model: str = metadata.MODEL,
    draft_model: str | None = None,
    wheels: Sequence[str] = (),
    datasets: Sequence[str] = (),
    pins: PathLike | None = None,
    problems: PathLike | None = None,
    repeat: int = 1,
    count: int | None = None,
    limit_s: float | None = None,
    min_answer: int = 0,
    max_answer: int = 99_999,
    profile: Profile | PathLike | None = None,
    runs: int = 200,
) -> Submission:
    """Write a folder for `kaggle kernels push`. With `problems`, a CSV file, its notebook practises on them.

    `wheels` are notebooks whose output holds the wheels and the vocabulary, in place of our companion.
    `count` is the number of problems in the contest, and `runs` the number of contests to simulate.
    """
    resolved, folder = load_policy(policy), Path(folder)
    practice = [] if problems is None else read_problems(problems)
    if min_answer > max_answer:
        raise InputError(f"the lowest answer, {min_answer}, is above the highest, {max_answer}")
    rules = _rules(practice, repeat, count, limit_s)._replace(min_answer=min_answer, max_answer=max_answer)
    user = user or metadata.known_user()
    owner = checked("user", user or metadata.PLACEHOLDER)
    name = checked("name", name or ("olympace-practice" if practice else "olympace-submission"))
    competition, model = checked("competition", competition), checked("model", model)
    datasets = [checked("dataset", each) for each in datasets]
    notebooks = [checked("notebook", each) for each in wheels]
    bundle = luggage_of(resolved, draft_model, datasets)
    _check_folder(folder)

    files, companion = {}, None
    if found := _companion(bundle, pins, bool(wheels)):
        companion, (its_name, text) = folder / COMPANION_FOLDER, found
        notebooks.append(f"{owner}/{its_name}")
        files[companion / NOTEBOOK_FILE] = text
        files[companion / METADATA_FILE] = kernel_metadata(owner, its_name, Attached(), on_gpu=False)
    notebook = partial(main_notebook, bundle.recipe, rules, model.split("/")[1], practice, repeat)
    files[folder / NOTEBOOK_FILE], warnings = _within_limit(notebook, bundle.corpus, bool(datasets))
    attached = Attached([competition], [model, *bundle.models], notebooks, datasets)
    files[folder / METADATA_FILE] = kernel_metadata(owner, name, attached, on_gpu=True)

    expected = compare(
        [resolved], profile=profile, runs=runs, problems=rules.problems, limit_s=rules.limit_s, workers=1
    )
    warnings += [*expected.warnings, *expected.policies[0].warnings]
    if competition == metadata.COMPETITION:
        warnings += _against_the_contest(rules, practising=bool(practice))
    if not user:
        warnings.append(f"no Kaggle user name is known, so it has the placeholder {owner}: give --user")
    _write(files)
    entering = None if practice else competition
    return Submission(
        folder=folder,
        notebook=folder / NOTEBOOK_FILE,
        companion=companion,
        commands=_commands(folder, companion, f"{owner}/{name}", entering, resolved.name),
        expected=expected,
        warnings=warnings,
    )


def _companion(bundle: Bundle, pins: PathLike | None, has_wheels: bool) -> tuple[str, str] | None:
    """Its name and its text, if there is anything to download."""
    if has_wheels and pins:
        raise InputError("pins are for our companion notebook, which --wheels replaces; give only one")
    if has_wheels and not bundle.downloads:
        return None
    embedder = ["embedder"] if bundle.recipe["settings"]["retrieval"]["embedder"] else []
    wanted = [] if has_wheels else read_pins(pins) if pins else shipped_pins("solver", "vllm", *embedder)
    text = companion_notebook(wanted, bundle.downloads)
    if not (pins or embedder or bundle.downloads):
        return COMPANION_NAME, text
    # Under one name, pushing this one would take from another submission what it needs.
    return f"{COMPANION_NAME}-{hashlib.sha256(text.encode()).hexdigest()[:6]}", text


def _within_limit(
    notebook: Callable[[str], str], corpus: Path | None, has_datasets: bool
) -> tuple[str, list[str]]:
    text, warnings = notebook(packed(corpus)), []
    if len(text) >= MAX_NOTEBOOK_BYTES and corpus and has_datasets:
        text = notebook(packed(None))
        warnings.append(f"{corpus.name} is too large for the notebook, so one of the datasets must hold it")
    if len(text) >= MAX_NOTEBOOK_BYTES:
        advice = "Upload the corpus as a dataset and give --dataset" if corpus else "Use fewer problems"
        raise InputError(f"the notebook would have {len(text):,} bytes, and Kaggle's limit is 1 MB. {advice}")
    return text, warnings


def _rules(practice: Sequence[Problem], repeat: int, count: int | None, limit_s: float | None) -> Rules:
    if not practice:
        if repeat != 1:
            raise InputError("--repeat goes with --problems")
        return contest_rules(Rules().problems if count is None else count, limit_s)
    if count is not None:
        raise InputError("--count is for a contest; practice counts its own problems")
    if repeat < 1:
        raise InputError(f"repeat must be 1 or more, not {repeat}")
    count = len(practice) * repeat
    usual_s = SECONDS_PER_PROBLEM * count
    # In a short practice, start-up would otherwise take most of the time.
    usual_s = max(usual_s, min(usual_s + PRACTICE_START_UP_S, Rules().limit_s))
    return contest_rules(count, usual_s if limit_s is None else limit_s)


def _against_the_contest(rules: Rules, *, practising: bool) -> list[str]:
    real, said = Rules(), []
    if rules.limit_s > real.limit_s:
        said.append(
            f"its limit of {rules.limit_s:,.0f} s is over the {real.limit_s:,.0f} s that Kaggle allows"
        )
    if not practising and rules.problems != real.problems:
        said.append(f"it plans for {rules.problems} problems, and the contest has {real.problems}")
    return said


def _check_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file; name a folder")
    for each in (folder, folder / COMPANION_FOLDER):
        if (each / METADATA_FILE).exists() and not (each / NOTEBOOK_FILE).exists():
            raise InputError(f"{each}: holds another notebook's {METADATA_FILE}; name another folder")


def _write(files: Mapping[Path, str]) -> None:
    for file in files:
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{file.parent}: cannot be made: {error.strerror}") from error
        check_writable(file)
    for file, text in files.items():
        write_text(file, text)


def _commands(
    folder: Path, companion: Path | None, notebook: str, competition: str | None, message: str
) -> list[str]:
    commands = [["kernels", "push", "-p", str(each.absolute())] for each in (companion, folder) if each]
    if competition is None:
        commands.append(["kernels", "output", notebook, "-p", str(folder.absolute() / "output")])
    else:
        what = ["-k", notebook, "-v", "1", "-f", "submission.parquet", "-m", f"Olympace {message}"]
        commands.append(["competitions", "submit", competition, *what])
    return [shlex.join(["kaggle", *words]) for words in commands]
