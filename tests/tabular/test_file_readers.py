"""The records that the file readers yield, and the malformed files that they reject."""

import datetime
import zipfile

import openpyxl
import pytest

from crucible.core import CrucibleError
from crucible.tabular import files
from crucible.tabular.rows import read_rows
from crucible.tabular.values import parse_required_text

COLUMNS = ("gold", "response")


def read_golds(path):
    return [row.parse_column("gold", parse_required_text) for row in read_rows(path, COLUMNS, {})]


def write_workbook(path, golds, number_format="General"):
    workbook = openpyxl.Workbook()
    workbook.active.append(COLUMNS)
    for gold in golds:
        workbook.active.append([gold, "1"])
    workbook.active["A2"].number_format = number_format
    workbook.save(path)
    return path


@pytest.mark.parametrize(
    ("value", "number_format", "expected"), [(7, "000", "007"), (0.5, "0%", "50%"), (0.5, "# ?/?", "1/2")]
)
def test_excel_number_format_is_applied(tmp_path, value, number_format, expected):
    assert read_golds(write_workbook(tmp_path / "s.xlsx", [value], number_format)) == [expected]


@pytest.mark.parametrize(
    ("value", "number_format", "message"),
    [
        (datetime.date(2020, 1, 2), "d-mmm", "such as 1/2"),
        ("=1+1", "General", "formula '=1.1' has no value"),
        ("#DIV/0!", "General", "has no value"),
    ],
)
def test_excel_date_or_formula_without_value_is_rejected(tmp_path, value, number_format, message):
    with pytest.raises(CrucibleError, match=f"row 2: .*{message}"):
        read_golds(write_workbook(tmp_path / "s.xlsx", [value], number_format))


def test_excel_formula_gives_its_cached_value(tmp_path):
    # openpyxl does not evaluate formulas, so the cached values are inserted into the XML.
    source_path = write_workbook(tmp_path / "source.xlsx", [1, "=1+1", 3, 4, "=2+3"])
    with zipfile.ZipFile(source_path) as source, zipfile.ZipFile(tmp_path / "s.xlsx", "w") as target:
        for name in source.namelist():
            content = source.read(name).replace(b"<v></v>", b"<v/>").replace(b"<v />", b"<v/>")
            content = content.replace(b"1+1</f><v/>", b"1+1</f><v>2</v>").replace(b"2+3</f><v/>", b"2+3</f><v>5</v>")
            target.writestr(name, content)
    assert read_golds(tmp_path / "s.xlsx") == ["1", "2", "3", "4", "5"]


def test_excel_sheet_is_selected_by_its_header(tmp_path):
    path = write_workbook(tmp_path / "s.xlsx", [7])
    workbook = openpyxl.load_workbook(path)
    workbook.create_sheet("Notes", 0).append(["Run of Monday"])
    workbook.save(path)
    assert read_golds(path) == ["7"]
    workbook["Notes"].append(COLUMNS)
    workbook.save(path)
    with pytest.raises(CrucibleError, match="sheets 'Notes', 'Sheet'"):
        read_golds(path)


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_csv_delimiter_is_detected_below_a_title(tmp_path, delimiter):
    (tmp_path / "s.csv").write_text('My run; of "today", again\n\n' + "gold,response\n007,1\n".replace(",", delimiter))
    assert read_golds(tmp_path / "s.csv") == ["007"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gold,response\n1,1\nTotal\n", "line 3: got 1 cells, but the header has 2"),
        ("gold,response\n1,2,3\n", "line 2: got 3 cells, but the header has 2"),
        ("gold,response,gold\n1,2,3\n", "line 1: two columns have the same name, 'gold'"),
        ("gold,response,Gold\n1,2,3\n", "two columns have the same name, 'gold'"),
        ('gold,response\n1,"2"3\n', "line 2: unbalanced quotes"),
        ('gold,response\n1,"a\nb"\n,c\n', "line 4: gold is empty"),
    ],
)
def test_malformed_csv_error_names_the_line(tmp_path, text, message):
    (tmp_path / "s.csv").write_text(text)
    with pytest.raises(CrucibleError, match=message):
        read_golds(tmp_path / "s.csv")


@pytest.mark.parametrize("name", ["s.xlsx", "s.parquet", "s.eval", "s.json", "s.xls"])
def test_corrupt_or_unsupported_file_is_rejected(tmp_path, name):
    (tmp_path / name).write_text("gold,response")
    with pytest.raises(CrucibleError, match="is damaged|not supported"):
        read_golds(tmp_path / name)


@pytest.mark.parametrize("name", ["s.xlsx", "s.eval"])
def test_size_limit_applies_to_uncompressed_bytes(tmp_path, monkeypatch, name):
    monkeypatch.setattr(files, "MAX_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet", "0" * 20_000)
    with pytest.raises(CrucibleError, match="20,000 bytes uncompressed, which is over the limit"):
        read_golds(tmp_path / name)
