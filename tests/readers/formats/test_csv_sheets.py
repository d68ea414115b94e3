"""Tables of data under `tables`."""

import pytest

PROBLEM = """
gamma: 0
tables: {car: data/cars.csv}
rules:
  state: {age: 1..2}
  steps:
    - reward: car.trade_in[age]
"""


@pytest.fixture
def write(run, tmp_path):
    def write(table, problem=PROBLEM):
        (tmp_path / "work" / "data").mkdir(parents=True, exist_ok=True)
        (tmp_path / "work" / "data" / "cars.csv").write_text(table, encoding="utf-8")
        (tmp_path / "work" / "car.yaml").write_text(problem)

    return write


@pytest.mark.parametrize(
    ("table", "note"),
    [
        ("age,trade_in\n1,0.5\n2,1.25\n", None),
        ("\ufeffAge;Trade-In;\r\n\r\n2;1,250;\r\n1;0,5;\r\n;;\r\n", None),
        ('age\ttrade in\n1.0\t50%\n2\t"5/4"\n3\t\n', None),
        ("Used cars, 2020\nage,trade_in\n1,0.5\n2,1.25\nSource: a dealer\n", "2 lines"),
        (",age,trade_in\n,1,0.5\n,2,1.25\n", None),
        ("age,colour,trade_in\n1,red,0.5\n2,,1.25\n", "'colour'"),
    ],
)
def test_as_people_save_it(run, write, table, note):
    write(table)
    result = run.json("solve work/car.yaml")
    assert result["values"] == {"1": 0.5, "2": 1.25}
    assert [note in each for each in result["notes"]] == ([True] if note else [])


@pytest.mark.parametrize(
    ("table", "messages"),
    [
        ("age,trade_in\n1,0,5\n2,1\n", ["cars.csv:2:", "decimal comma"]),
        ("age;trade_in\n1;5\n2;1,250\n", ["cars.csv:3:", "thousands"]),
        ("age;trade_in\n1;0,5\n2;1.250\n", ["cars.csv:3:", "thousands"]),
        ("age,trade_in\n1,5\n2,n/a\n", ["cars.csv:3:"]),
        ("age,trade_in\n1,5\n2,\n", ["car.yaml:7:", "car.trade_in[2]", "age = 2"]),
        ("age,trade_in\n1,5\n2,6\n1,7\n", ["cars.csv:4:", "twice"]),
        ("age,trade_in\n1,5\n2,6\n3+,7\n", ["cars.csv:4:", "'3+'"]),
        ("age,tradein\n1,5\n2,6\n", ["car.yaml:7:", "did you mean 'tradein'"]),
        (",age,trade_in\n0,1,5\n1,2,6\n2,3,7\n", ["only count the rows"]),
        ("age,trade_in\n1,$5\n2,$6\n", ["cars.csv:2:", "no unit"]),
        ("trade_in,age\n5,1\n6,2\n", ["first column, 'trade_in'"]),
        ("1,5\n2,6\n", ["header"]),
        ('age,trade_in\n1,"5\n2,6\n', ["cars.csv:2:", "quotes"]),
    ],
)
def test_faults(run, write, table, messages):
    write(table)
    error = run.error("solve work/car.yaml")
    assert all(message in error for message in messages), error


def test_a_missing_file_is_told_at_the_line_that_names_it(run, write):
    write("", PROBLEM.replace("cars.csv", "car.csv"))
    error = run.error("solve work/car.yaml")
    assert "car.yaml:3:" in error and "did you mean" in error


def test_a_table_is_never_overwritten(run, write, tmp_path):
    table = "age,trade_in\n1,5\n2,6\n"
    write(table)
    assert "is an input" in run.error("solve work/car.yaml -o work/data/cars.csv")
    assert (tmp_path / "work" / "data" / "cars.csv").read_text() == table


def test_another_file_can_be_set(run, write, tmp_path):
    write("")
    (tmp_path / "other.csv").write_text("age,trade_in\n1,5\n2,6\n")
    assert run.json("solve work/car.yaml --set car=other.csv")["values"] == {"1": 5, "2": 6}


def test_a_whole_row_can_be_drawn_from(run, write):
    problem = """
        gamma: 1/2
        tables: {move: data/cars.csv}
        rules:
          state: {sky: [sun, rain]}
          steps:
            - draw:
                next: choice(move[sky])
              set: {sky: next}
              reward: sky == sun
        """
    write("from,sun,rain\nsun,1/2,1/2\nrain,,1\n", problem)
    assert run.json("solve work/car.yaml --exact")["values"] == {"sun": "4/3", "rain": "0"}


def test_the_new_cohort_needs_no_other_file(run):
    run("new cohort -o mine.yaml")
    mine = run.json("solve mine.yaml")["values"]
    assert mine == run.json("solve problems/cohort.yaml")["values"]
    assert mine["(99,ill)"] == pytest.approx(0.6)
