"""The policies that run when none is named."""

DEFAULT_POLICY = "pace"
REJUDGING_POLICY = "judged"
COLLECTING_POLICY = "vote"  # only its settings are used
