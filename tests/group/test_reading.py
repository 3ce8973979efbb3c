"""Tables as people save them."""

import csv
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from het_bids.dataset.clinical_terms import Vocabulary
from het_bids.dataset.feature_table import FeatureChoice, read_feature_tables
from het_bids.errors import InputError
from het_bids.files import user_table
from het_bids.files.cells import UserTable
from het_bids.files.tsv import write_tsv
from het_bids.files.user_table import read_user_table

CLEAN = """\
ID,visit,dx,age,sex,Putamen,Pons
001,1,CON,61.5,F,0.0061,0.0102
002,1,MSA-C,89,M,,0.0071
002,2,MSA-C,89,M,0.0049,0.0065
"""
VARIANTS = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "title and blank rows": "MSA study, 2024\n\n" + CLEAN.replace("\n002,1", "\n,,,,,,\n\n002,1"),
    "padding": CLEAN.replace(",", " , "),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "header case": CLEAN.replace("ID,visit,dx,age,sex", "id,VISIT,Dx,Age,SEX"),
    "labels": CLEAN.replace("CON", "HC").replace("MSA-C", "msa_c", 1).replace("MSA-C", "MSAc"),
    "words": CLEAN.replace("CON", "control").replace(",F,", ",female,"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "missing code": CLEAN.replace(",,", ",-999,"),
    "capped age": CLEAN.replace("89", "89+"),
    "one ID with sub-": CLEAN.replace("002,2", "sub-002,2"),
    "diagnosis given once": CLEAN.replace("2,MSA-C", "2,"),
    "row numbers": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
}


def parse(path, text=None, **choice):
    if text is not None:
        path.write_bytes(text.encode())
    visits, measures = read_feature_tables(
        [read_user_table(path)], None, FeatureChoice("volume", **choice), Vocabulary()
    )
    return visits[["diagnosis", "age", "sex"]].join(measures.features["volume"])


def test_the_clean_table_reads_as_typed(tmp_path):
    table = parse(tmp_path / "a.csv", CLEAN)
    assert table.index.tolist() == [("001", "1"), ("002", "1"), ("002", "2")]
    assert table.iloc[0].tolist() == ["CON", 61.5, "F", 0.0102, 0.0061]
    assert np.isnan(table["Putamen"].iloc[1])


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_clean_result(tmp_path, variant):
    expected = parse(tmp_path / "a.csv", CLEAN)
    pd.testing.assert_frame_equal(parse(tmp_path / "b.csv", VARIANTS[variant]), expected)


def test_a_workbook_gives_the_clean_result(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["MSA study"])
    header, *rows = csv.reader(CLEAN.splitlines())
    book.active.append(header)
    for row in rows:
        book.active.append([row[0], *(float(c) if c[:1].isdigit() else c or None for c in row[1:])])
    book.save(tmp_path / "a.xlsx")
    pd.testing.assert_frame_equal(parse(tmp_path / "a.xlsx"), parse(tmp_path / "a.csv", CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (CLEAN.splitlines()[0], "no data"),
        (CLEAN.replace("0.0071", "0.oo71"), r"row 3, column 'Pons': '0.oo71' is not a number"),
        (CLEAN.replace("0.0071", "inf"), "row 3.*not a number"),
        (CLEAN.replace("0.0071", "0,0071"), "row 3: 8 cells"),
        (CLEAN.replace(",0.0065", ""), "row 4: 6 cells"),
        (CLEAN.replace("002,2", "002,1"), "rows 3 and 4: duplicate visit '002 1'"),
        (CLEAN.replace("002,2", ",2"), "row 4.*Give the ID"),
        (CLEAN.replace("61.5", "615"), "row 2.*no age in years"),
        (CLEAN.replace("Pons", "putamen"), "column 'Putamen' twice"),
        (CLEAN.replace("ID", "who"), "--id-column"),
        (CLEAN.replace("CON", '"CON'), "row 2.*quotes"),
        ('ID,Pons\na,"1,234"\nb,987\n', "row 2.*thousands separator"),
        ("ID;Pons\na;1.234\nb;987\n", "row 2.*thousands separator"),
        ("ID,date,Pons\na,01/02/2024,0.1\n", "row 2.*not one clear date"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_row(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        parse(tmp_path / "a.csv", text)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_file_of_another_kind_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes(b"\x89PNG\xff\x00")
    with pytest.raises(InputError, match="Save it"):
        read_user_table(tmp_path / name)


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_BYTES", 50), ("MAX_ROWS", 2), ("MAX_COLUMNS", 6)]
)
def test_a_table_above_a_limit_is_refused(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(user_table, limit, value)
    with pytest.raises(InputError, match="above the limit"):
        parse(tmp_path / "a.csv", CLEAN)


def test_clinical_columns_are_not_features(tmp_path):
    others = {
        "UMSARS_total": [1.1, 30.2, 41.3],
        "diseaseDuration": [0.1, 2.2, 3.2],
        "CASS": [0.2, 6.1, 7.3],
        "our_own_rating": [0, 3, 4.5],
        "remark": ["fine", "moved", ""],
        "eTIV": [1.4e6, 1.5e6, 1.5e6],
    }
    (tmp_path / "a.csv").write_text(CLEAN)
    text = pd.read_csv(tmp_path / "a.csv", dtype=str).assign(**others).to_csv(index=False)
    pd.testing.assert_frame_equal(parse(tmp_path / "b.csv", text), parse(tmp_path / "a.csv"))
    assert list(parse(tmp_path / "b.csv", wanted=["p*s", "cass"]))[3:] == ["CASS", "Pons"]
    assert list(parse(tmp_path / "b.csv", ignored=["pons"]))[3:] == ["Putamen"]


def test_volumes_are_divided_by_head_size(tmp_path):
    table = parse(tmp_path / "a.csv", "ID,Pons,ICV\na,15000,1500000\nb,14000,\n")
    np.testing.assert_array_equal(table["Pons"], [0.01, np.nan])


@given(st.lists(st.floats(-1e7, 1e7), min_size=1, max_size=5), st.sampled_from([".,", ",.", ", "]))
def test_numbers_survive_any_convention(values, marks):
    convention = str.maketrans(".,", marks)
    typed = [f"{value:,.2f}".translate(convention) for value in values]
    numbers = UserTable("t", pd.DataFrame({"x": typed})).numbers("x")
    assert numbers.tolist() == [float(f"{value:.2f}") for value in values]


@pytest.mark.parametrize(
    "typed", [["2024-02-01", "2024-01-31"], ["01/02/2024", "31/01/2024"], ["2/1/2024", "1/31/2024"]]
)
def test_dates_in_one_clear_order_are_read(typed):
    dates = UserTable("t", pd.DataFrame({"x": typed})).dates("x")
    assert dates.dt.strftime("%F").tolist() == ["2024-02-01", "2024-01-31"]


@given(st.text('ab1,;\t\n"=. ', max_size=40))
def test_any_text_is_read_or_refused_in_one_line(text):
    with TemporaryDirectory() as folder:
        try:
            assert len(parse(Path(folder, "a.csv"), "ID,dx,Pons\n" + text)) > 0
        except InputError as error:
            assert "\n" not in str(error)


@given(st.text('=+-@a\t\r\n "', min_size=1, max_size=6))
def test_users_text_never_becomes_a_formula(text):
    with TemporaryDirectory() as folder:
        write_tsv(Path(folder, "a.tsv"), pd.DataFrame({text: [text], "het": [-1.5]}))
        with Path(folder, "a.tsv").open(newline="") as file:
            header, row = csv.reader(file, delimiter="\t")
    assert not any(cell.strip().startswith(tuple("=+-@")) for cell in (header[0], row[0]))
    assert row[1] == "-1.5"
