import pytest

from olympace import InputError
from olympace.live.problems import Problem, read_problems

EXPECTED = [Problem("007", 'Find $x$, if\n"x" is 3; no more.', 32951), Problem("b", "Is it $1+1$?", None)]
TEXT = '"Find $x$, if\n""x"" is 3; no more."'


def read(tmp_path, text):
    file = tmp_path / "problems.csv"
    file.write_bytes(text.encode())
    return read_problems(file)


@pytest.mark.parametrize(
    "text",
    [
        f"id,problem,answer\n007,{TEXT},32951\nb,Is it $1+1$?,\n",
        f"\ufeffID;Question;Answer\n007;{TEXT};32951,00\n;;\nb;Is it $1+1$?;\n".replace("\n", "\r\n"),
        f"My problems\n\nanswer\t id \tproblem\n32,951\t007\t{TEXT}\n\tb\tIs it $1+1$?",
        f"id,problem,answer,source\n007,{TEXT},32951.0,book\nb,Is\u00a0it $1+1$?\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row"),
        ("id,problem\n", "no problems"),
        ("id,answer\na,1\n", "line 1: no column for"),
        ("id,problem\na,x\na,y\n", "line 3: the id 'a' is also on line 2"),
        ("id,problem\na, \n", "line 2: the problem is empty"),
        ("id,problem\n,x\n", "line 2: the id is empty"),
        ("id,problem\na,Find x, y\n", "line 2: has 3 cells"),
        ('id,problem\na,"never closed\nb,x\n', "line 2: a quoted value"),
        ("id,problem,answer\na,x,1/2\n", "line 2: the answer '1/2' is not a whole number"),
        ("id,problem,answer\na,x,32.951\n", "'32.951' is not a whole number"),
        ("id,problem,answer\na,x," + "9" * 5000, "is not a whole number"),
        ("id,problem\na," + "x" * 100_001, "longer than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_malformed_file_is_named_with_its_place_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=r"problems\.csv") as raised:
        read(tmp_path, text)
    assert message in str(raised.value)


def test_the_public_problem_sets(shared):
    reference = read_problems(shared / "problems" / "reference.csv")
    assert (len(reference), reference[0].truth) == (10, 336)
    assert len(read_problems(shared / "problems" / "aime-2025.csv")) == 30
