"""The attempt table's columns, and the names that other people give them."""

from collections.abc import Mapping

from olympace.delimited import name_key
from olympace.errors import InputError, unknown_name

TABLE_VERSION = 1
VERSION_COLUMN = "olympace_table"
REQUIRED = ("problem", "answer", "tokens")
# One problem in one run: the attempts that were voted on together.
SITTING = ["run", "problem"]

TEXT, INTEGER, REAL, FLAG = "object", "Int64", "float64", "bool"

# A blank is "" in a text, <NA> in an integer, NaN in a real and False in a flag.
DTYPES = {
    "run": TEXT,
    "problem": TEXT,
    "family": TEXT,  # the problem itself, where the log names none
    "truth": INTEGER,
    "attempt": INTEGER,
    "answer": INTEGER,
    "tokens": "int64",
    "seconds": REAL,
    "python_calls": INTEGER,
    "python_errors": INTEGER,
    "entropy": REAL,
    "finish": TEXT,  # a value of policy.records.Ending
    "launched": INTEGER,
    "early_stop": INTEGER,
    "budget": REAL,
    "elapsed": REAL,
    "role": TEXT,  # a value of policy.records.Role
    "parents": TEXT,  # their attempt numbers, with spaces between
    "started": REAL,  # seconds after the problem began
    "speculative": FLAG,  # served with speculative decoding
    "retrieval": FLAG,  # had retrieved notes ahead of the problem
    "simulated": FLAG,  # from a rehearsal or a simulation
    "source": TEXT,
    "statement": TEXT,
}

# The columns choose in this order. So beside `prediction`, `answer` is the truth, and beside `problem_id`,
# `problem` is the statement.
_USUAL_NAMES = {
    "problem": "problem_id question_id task_id pid qid problem question id task problem_idx problem_number",
    "answer": "attempt_answer model_answer predicted_answer extracted_answer pred_answer prediction predicted"
    " pred answer ans final_answer boxed",
    "tokens": "tokens response_length completion_tokens output_tokens generated_tokens gen_tokens"
    " response_tokens tokens_generated new_tokens num_tokens n_tokens token_count tok toks length len"
    " resp_len response_len total_tokens",
    "truth": "truth ground_truth true_answer correct_answer expected_answer gold_answer reference_answer"
    " expected gold target label gt answer",
    "run": "run run_id run_name experiment",
    "family": "family problem_family",
    "attempt": "attempt attempt_id attempt_index attempt_idx attempt_number attempt_no sample sample_id"
    " sample_index sample_idx trial try rollout",
    "seconds": "seconds time time_s time_sec time_seconds duration duration_s duration_sec secs sec latency"
    " latency_s attempt_seconds attempt_time time_taken",
    "python_calls": "python_calls tool_calls py_calls code_calls num_tool_calls n_tool_calls calls",
    "python_errors": "python_errors tool_errors py_errors code_errors num_tool_errors n_tool_errors errors"
    " errs",
    "entropy": "entropy mean_entropy avg_entropy average_entropy",
    "finish": "finish finish_reason ending stop_reason",
    "launched": "launched attempts_launched",
    "early_stop": "early_stop",
    "budget": "budget budget_s budget_seconds",
    "elapsed": "elapsed elapsed_s elapsed_seconds problem_seconds problem_time",
    "statement": "statement problem_text problem_statement question_text problem question",
}


def accepted_names(chosen: Mapping[str, str]) -> dict[str, list[str]]:
    """The names to look for, with the user's own (`ours: theirs`) first and given to no other column."""
    for ours in chosen:
        if ours not in DTYPES:
            raise InputError(f"--column: {unknown_name('column', ours, DTYPES)}")
        if ours in REQUIRED and not chosen[ours]:
            raise InputError(f"--column: {ours} is needed, so it cannot be left unread")
    taken = {name_key(theirs) for theirs in chosen.values()}
    return {
        ours: []
        if chosen.get(ours) == ""
        else ([chosen[ours]] if ours in chosen else [])
        + [name for name in _USUAL_NAMES.get(ours, ours).split() if name_key(name) not in taken]
        for ours in dict.fromkeys([*chosen, *_USUAL_NAMES, *DTYPES, VERSION_COLUMN])
    }
