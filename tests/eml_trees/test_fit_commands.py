import csv
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import eml_trees as T
from arb_cli.main import main
from eml_trees.tables import read_table

TIMES = np.arange(12) / 2
CLEAN = "t,y\n" + "".join(f"{t},{1500 * np.exp(-0.8 * t) + 2:.6f}\n" for t in TIMES)
FIT = ["fit", "data.csv", "--target", "y", "--formula", "a*exp(-b*t) + c"]


@pytest.fixture
def arb(tmp_path, monkeypatch, capsys):
    """Write data.csv, run a command beside it, and return its status, output and error text."""
    monkeypatch.chdir(tmp_path)

    def run(table, *arguments):
        (tmp_path / "data.csv").write_bytes(table if isinstance(table, bytes) else table.encode())
        return main(arguments), *capsys.readouterr()

    return run


def test_fit_save_plot_and_predict(arb, tmp_path):
    table = CLEAN.replace("t,y", "Time (s),$y^$")
    options = ["--formula", "a*exp(-b*Time (s)) + c", "--out", "law.json", "--plot", "fit.svg"]
    status, out, _ = arb(table, "fit", "data.csv", "--target", "$y^$", *options)
    assert status == 0 and "a * exp(-b * `Time (s)`) + c" in out and "±" in out and "R² = 1" in out
    assert T.constants(T.load("law.json").tree) == pytest.approx({"a": 1500, "b": 0.8, "c": 2})
    assert "$y^$" in (tmp_path / "fit.svg").read_text()

    status, out, _ = arb("note;time (S)\n=1+1;0\n-3;2,5\n", "predict", "law.json", "data.csv")
    header, *rows = csv.reader(io.StringIO(out))
    assert (status, header) == (0, ["note", "time (S)", "$y^$_predicted"])
    assert [row[0] for row in rows] == ["'=1+1", "-3"]
    assert [float(row[2]) for row in rows] == pytest.approx([1502, 1500 * np.exp(-2) + 2])


@pytest.mark.parametrize(
    "table",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,\n  \n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("1502.000000", '"1,502.000000"'),
        '\nDecay of y, 3" sample, run 2\n\n' + CLEAN,
        "y,\n" + CLEAN,
        "y\n" + CLEAN,
        CLEAN.encode("utf-16"),
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace(",", "   "),
        " " + CLEAN.replace(",", " \t").replace("\n", " \n \n  "),
        CLEAN.replace(",", " ").replace(".", ","),
        CLEAN.replace(",", "\t\t").replace("\t", "", 1),
        "Decay of y against t\n" + CLEAN.replace(",", " "),
        "# run 2, 20 °C\n# " + CLEAN.replace("\n1.0", "\n# lamp changed, again\n#0.7,3\n1.0") + "# end",
        "# t, y\n#-----\n" + CLEAN[4:].replace(",", " ").replace("\n", " # fine\n", 1),
        "#  t   y\n" + CLEAN[4:],
        "Points,12\nOperator,me\n\n" + CLEAN,
        CLEAN[:4] + CLEAN[4:].replace("\n", ",\n"),
        "id," + CLEAN.strip().replace("\n", "\n#1,"),
    ],
)
def test_a_table_as_spreadsheets_save_it_gives_the_same_result(arb, table):
    assert arb(table, *FIT) == arb(CLEAN, *FIT)


@pytest.mark.parametrize(
    ("table", "note"),
    [
        (CLEAN.replace("\n", "\ns,y\n", 1), "row 2 was taken for units"),
        (CLEAN.replace("\n", "\n[1/s],-\n", 1).replace(",", " "), "row 2 was taken for units"),
        (CLEAN + "Total,4500", "row 14 was taken for a total"),
        (CLEAN + "\nSource: lab 3\nNot calibrated,\n", "row 15 and any below it were taken for notes"),
    ],
)
def test_units_and_totals_are_set_aside_and_named(arb, table, note):
    status, out, err = arb(table, *FIT)
    assert (status, out) == arb(CLEAN, *FIT)[:2] and note in err


@pytest.mark.parametrize("separator", ",; ")
def test_columns_without_a_header_are_numbered(arb, separator):
    table = "# a decay, as it was measured\n" + CLEAN[4:].replace(",", separator)
    out = arb(table, "fit", "data.csv", "--target", "col2", "--formula", "a*exp(-b*col1) + c")[1]
    assert out.splitlines()[1:] == arb(CLEAN, *FIT)[1].splitlines()[1:] != []


@pytest.mark.parametrize("header", ["Time (s) Signal (V)", "# Time (s)  Signal (V)", '"Time (s)" "Signal (V)"'])
def test_names_between_spaces_may_hold_spaces(tmp_path, header):
    (tmp_path / "data.dat").write_text(header + "\n1 2\n3 4\n")
    assert read_table(tmp_path / "data.dat", ["Signal (V)"]).numbers(["Time (s)"]).tolist() == [[1], [3]]


@pytest.mark.parametrize("gap", ["", "NA", "nan", "-", "#N/A", "#DIV/0!"])
@pytest.mark.parametrize("separator", ",;")
def test_rows_with_a_missing_value_are_left_out_and_counted(arb, gap, separator):
    table = (CLEAN + f"7,{gap}\n{gap},9\n").replace(",", separator).replace(".", "," if separator == ";" else ".")
    counted = "Left out 2 of 14 rows, which have a missing value (rows 14, 15).\n"
    assert arb(table, *FIT) == (0, arb(CLEAN, *FIT)[1] + counted, "")


def test_a_workbook(arb):
    cells = [["Run 2", None], [None, None], ["t", "y"], *np.loadtxt(CLEAN.splitlines()[1:], delimiter=",").tolist()]
    for sheets in ({"notes": [["none"]], "run": cells}, {"run": cells, "again": cells[:8]}):
        with pd.ExcelWriter("data.xlsx") as book:
            for name, rows in sheets.items():
                pd.DataFrame(rows).to_excel(book, sheet_name=name, header=False, index=False, startcol=1)
        command = ["fit", "data.xlsx", *FIT[2:]]
        if "again" in sheets:
            assert "choose one with --sheet" in arb("", *command)[2]
            command += ["--sheet", "run"]
        assert arb("", *command) == arb(CLEAN, *FIT)
    Path("data.xlsx").write_text(CLEAN)
    assert "cannot be read as a workbook" in arb("", *command)[2]


def test_each_group_gets_its_own_fit_bands_and_predictions(arb):
    x, noise = np.arange(6.0), np.array([1, -1, 0, 0, -1, 1]) / 10
    rows = [
        f"{label},{t},{slope * t + e}\n"
        for label, slope in (("01", 2), ("=b", 3))
        for t, e in zip(x, noise, strict=True)
    ]
    options = [
        "--formula",
        "a*t + b",
        "--by",
        "Subject",
        "--out",
        "law.json",
        "--constants",
        "c.csv",
        "--plot",
        "a.png",
    ]
    status, out, _ = arb("subject,t,y\n" + "".join(rows) + "lone,1,1\n", *FIT[:4], *options)
    assert status == 1 and "subject lone: NOT FITTED: 2 constants cannot be fitted to 1" in out
    line = stats.linregress(x, 3 * x + noise)
    assert f"3 ± {line.stderr:.3g}" in out
    saved = pd.read_csv("c.csv", dtype={"subject": str}).set_index(["subject", "constant"])
    assert saved.loc[("'=b", "a")].tolist()[:2] == pytest.approx([3, line.stderr])

    status, out, err = arb("t,subject\n2.5,=b\n,01\n1,01\n", "predict", "law.json", "data.csv", "--bands")
    table = pd.read_csv(io.StringIO(out))
    assert table.y_predicted.tolist() == pytest.approx([7.5, np.nan, 2], nan_ok=True)
    assert table.y_confidence_high[0] == pytest.approx(7.5 + stats.t.ppf(0.975, 4) * 0.1 / np.sqrt(6))
    assert table.y_prediction_low[0] == pytest.approx(7.5 - stats.t.ppf(0.975, 4) * 0.1 * np.sqrt(7 / 6))
    assert status == 0 and "1 of 3 rows" in err
    assert "no formula for 'lone'" in arb("t,subject\n1,lone\n", "predict", "law.json", "data.csv")[2]
    with pytest.raises(ValueError, match="a formula for each 'subject'"):
        T.load("law.json")


def test_a_start_is_kept_whatever_its_value(arb):
    x, y = np.loadtxt(Path(__file__).parent / "cases/two_peaks.csv", delimiter=",", skiprows=1).T
    table = pd.DataFrame({"x": x - 29, "y": y}).to_csv(index=False)
    out = arb(table, *FIT[:5], "a*exp(-((x - m)/s)^2)", "--start", "m=1", "--out", "law.json")[1]
    assert T.constants(T.load("law.json").tree)["m"] == pytest.approx(1) and "m=-19" in out


@pytest.mark.parametrize("command", [FIT, ["discover", *FIT[1:4], "--evaluations", "9"]])
def test_a_console_that_lacks_a_character_loses_nothing(arb, monkeypatch, command):
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert arb(CLEAN, *command, "--out", "law.json")[0] == 0
    assert arb("t,µ\n1,é\n", "predict", "law.json", "data.csv")[0] == 0
    console.flush()
    assert b"y = " in console.buffer.getvalue() and b"y_predicted" in console.buffer.getvalue()


def test_a_header_in_capitals_gives_the_same_constants(arb):
    assert arb(CLEAN.upper(), *FIT)[1].splitlines()[1:] == arb(CLEAN, *FIT)[1].splitlines()[1:] != []


@pytest.mark.parametrize(
    ("text", "decimal", "expected"),
    [
        ("v\n1,5\n−2\n", None, [1.5, -2]),
        ("v\n1.250\n2\n", None, [1.25, 2]),
        ("v;w\n1,250;0\n2;0\n", None, [1.25, 2]),
        ("v;w\n1.250,5;0\n2.000;0\n1,5E-3;0\n", None, [1250.5, 2000, 0.0015]),
        ("v;w\n1.250;0\n2;0\n", ",", [1250, 2]),
        ('v,w\n"1,250",0\n2,0\n', ".", [1250, 2]),
        ('v,w\n"1,250",0\n"2,000,000",0\n', None, [1250, 2e6]),
        ("v;w\n1\xa0250,5;0\n", None, [1250.5]),
        ("v;w\n1.250;0,5\n", None, [1250]),
        ("v;w\n1.250;0.5\n", None, [1.25]),
        ('v,w\n"1,250",0.5\n', None, [1250]),
        ("v w\n1.5D-03 0\n", None, [0.0015]),
        ('v,w\n"$1,250.50",0\n-$2,0\n', None, [1250.5, -2]),
        ('v,w\n"($1,250.50)",0\n$ (2),0\n3.5-,0\n4,0\n', None, [-1250.5, -2, -3.5, 4]),
        ('"w\n(s)",v\n0,1e-3\n', None, [0.001]),
    ],
)
def test_decimal_marks(tmp_path, text, decimal, expected):
    (tmp_path / "data.csv").write_text(text, encoding="utf-8")
    table = read_table(tmp_path / "data.csv", ["v"], decimal=decimal)
    assert table.numbers(["v"])[:, 0].tolist() == expected


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("title\n\nt,y\n1,2\n\n2,<0.1\n", [], "row 6, column 'y': '<0.1' is not a finite number"),
        ("t,y\n1,\n,NaN\n", [], "no row with a value in each of 't', 'y'"),
        ("t u y\n1 2 3\n2 3\n3 4 5\n", [], "row 3 has fewer cells"),
        ("y values\nt y\n1 2\n", [], "row 1 and row 2 could each be the header"),
        ("t\ty\n1\t1,250\n", [], "could mark decimals or thousands"),
        ("t;y\n1.5;1,250\n", [], "could mark decimals or thousands"),
        ("t,y\n1,2\n2,3 kg\n", [], "row 3, column 'y': '3 kg'"),
        ("t,y\n1,2\n2,(3.5)\n", [], "so write -3.5 or 3.5"),
        ("t,y\n1,5,2,5\n", [], "row 2 has more cells than the header's 2"),
        ("t;y\n1;1.250\n2;3\n", [], "could mark decimals or thousands"),
        ("t;y\n1;1,5\n2;2.5\n", [], "row 3, column 'y': '2.5' is not a number with the decimal mark ','"),
        ("t,y,y\n1,2,3\n", [], "2 columns called 'y'"),
        ("t,z\n1,2\n", [], "no column 'y'; its columns are 't', 'z'"),
        ("1,2\n3,4\n", [], "its columns are 'col1', 'col2'"),
        ("id,t,y\na,1,2\nb,2,3\nMean,3,5\n", [], "row 4: 'Mean' marks a summary"),
        ("t,y\n1,True\n2,False\n", [], "'True' is not a finite number"),
        ("g,t,y\na,1,5\na,2,3\na,3,2\nb,1,x\n", ["--by", "g"], "row 5, column 'y': 'x'"),
        ("t,y\n1,2\n2,inf\n", [], "row 3, column 'y': 'inf'"),
        ("title\nt,y\n1,2\n2,3,5\n", [], "row 4 has more cells"),
        ("t,y\n" + "1,2\n" * 400 + "2,3,5\n", [], "Expected 2 fields in line 402, saw 3"),
        ("t,y\n", [], "no rows"),
        ("", [], "is empty"),
        (("µ\n" + CLEAN).encode("cp1252"), [], "--encoding"),
        ("time,y\n1,2\n", [], "none of 'a', 'b', 't', 'c' is a column"),
        ("t,load,y\n1,2,3\n", ["--formula", "a*t + laod"], "no column 'laod': write 'load'"),
        ("t,A,y\n1,2,3\n", [], "no column 'a': write 'A'"),
        (CLEAN, ["--formula", "a*y + t"], "its own target"),
        (CLEAN, ["--formula", "a*log(t)"], "row 2: the formula has no finite value"),
        (CLEAN, ["--formula", "a*(t"], "character 3"),
        (CLEAN, ["--start", "k=1"], "no constant 'k'"),
        (CLEAN, ["--start", "t=1"], "none of 'a', 'b', 'c' is a column"),
        (CLEAN, ["--bounds", "a=1"], "LOW:HIGH"),
        ("t,y,s\n1,2,0\n", ["--sigma", "s"], "row 2, column 's': σ must be positive"),
        (CLEAN, ["--out", "data.csv", "--overwrite"], "is an input"),
        (CLEAN, ["--plot", "fit"], "must end in .png"),
    ],
)
def test_bad_input_is_named(arb, table, options, message):
    status, out, err = arb(table, *FIT, *options)
    assert (status, out) == (1, "") and message in err


def test_starts_bounds_fixed_constants_and_sigma(arb):
    table = "x,y,s\n1,2,1\n2,5,1\n3,100,1e9\n"
    options = ["--formula", "y = a*x + b + c*x^2", "--sigma", "s", "--fix", "c=0", "--start", "a=2,b=3"]
    assert arb(table, *FIT[:4], *options, "--bounds", "b=0:", "--out", "law.json")[0] == 0
    assert T.constants(T.load("law.json").tree) == pytest.approx({"a": 2.4, "b": 0, "c": 0})


def test_constants_may_be_named_like_the_target_and_the_errors(arb):
    table = "t,A,sigma\n1,5,1\n2,7,1\n3,9,1\n"
    options = ["--target", "A", "--formula", "a + sigma*t", "--sigma", "sigma", "--out", "law.json"]
    assert arb(table, "fit", "data.csv", *options)[0] == 0
    assert T.constants(T.load("law.json").tree) == pytest.approx({"a": 3, "sigma": 2})


def test_long_headers_match_in_any_case(arb):
    table = "LOAD,TIME (S),Y\n1,0,2\n0,1,3\n1,1,5\n"
    assert arb(table, *FIT[:5], "a*Time (s) + b*load", "--out", "law.json")[0] == 0
    formula = T.load("law.json")
    assert formula.inputs == ("LOAD", "TIME (S)")
    assert T.constants(formula.tree) == pytest.approx({"a": 3, "b": 2})


def test_predict_writes_plain_csv_whatever_it_read(arb):
    T.save(T.Formula(2 * T.var(0), ("t",)), "law.json")
    out = arb("id;w;t;note;\n007;1,5;0,25;a, b;\n", "predict", "law.json", "data.csv")[1]
    assert out == 'id,w,t,note,y_predicted\n007,1.5,0.25,"a, b",0.5\n'


def test_outputs_are_replaced_only_when_asked(arb, tmp_path):
    (tmp_path / "law.json").write_text("mine")
    assert "--overwrite" in arb(CLEAN, *FIT, "--out", "law.json")[2]
    assert (tmp_path / "law.json").read_text() == "mine"
    arb(CLEAN, *FIT, "--out", "law.json", "--overwrite")
    assert T.load("law.json").inputs == ("t",)


def test_a_fit_that_does_not_converge_fails(arb):
    status, out, _ = arb(CLEAN, *FIT, "--steps", "1")
    assert status == 1 and "NOT CONVERGED" in out


def test_predict_names_a_row_outside_the_domain(arb):
    T.save(T.Formula(T.sqrt(T.var(1)), ("unused", "t")), "law.json")
    status, out, err = arb("t\n4\n-1\n", "predict", "law.json", "data.csv")
    assert (status, out) == (1, "t,y_predicted\n4.0,2.0\n-1.0,\n") and "row 3" in err


def test_fit_does_not_import_torch(tmp_path):
    (tmp_path / "data.csv").write_text(CLEAN)
    code = f"import sys; from arb_cli.main import main; sys.exit(main({FIT}) or 'torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True).returncode == 0
