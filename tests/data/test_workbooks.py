"""Cells of a workbook that show something other than what the file holds."""

import openpyxl
import pytest
import xlsxwriter

from tests.data.test_other_programs import FRAME, assert_clean, read

ROWS = [list(FRAME), *FRAME.astype(object).where(FRAME.notna(), None).values.tolist()]


@pytest.fixture
def sheet():
    """With a title, so that the header is on line 3."""
    sheet = openpyxl.Workbook().active
    for row in [["Measurements"], [], *ROWS]:
        sheet.append(row)
    return sheet


@pytest.fixture
def read_sheet(sheet, tmp_path):
    def read_sheet(**settings):
        sheet.parent.save(tmp_path / "book.xlsx")
        return read(tmp_path / "book.xlsx", **settings)

    return read_sheet


def test_a_formula_without_a_value_is_named(sheet, read_sheet):
    sheet["E5"] = sheet["E6"] = '=IF(A5>0,"a","b")'
    with pytest.warns(UserWarning, match="line 5, column 'label' is a formula .* like 1 more"):
        read_sheet()


def test_merged_labels_are_named(sheet, read_sheet):
    sheet.merge_cells("E13:E15")
    with pytest.warns(UserWarning, match="line 14, column 'label' is merged .* like 1 more"):
        read_sheet()


def test_titles_blanks_and_ignored_columns_give_no_warning(sheet, read_sheet):
    sheet["F3"], sheet["F4"], sheet["F6"], sheet["F1"] = "extra", "note", "=A6*2", "=TODAY()"
    for cells in ("A1:E2", "F4:F5", "E4:E5"):
        sheet.merge_cells(cells)
    sheet["XFD1048576"].number_format = "0.00"
    assert_clean(read_sheet(ignore=["extra"]))


@pytest.mark.parametrize("is_computed", [True, False])
def test_formulas_count_only_if_they_were_computed(tmp_path, is_computed):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(ROWS):
            sheet.write_row(number, 0, row)
            if number:
                sheet.write_formula(number, 0, f"={row[0]}", None, row[0] * is_computed or 0)
    if is_computed:
        assert_clean(read(tmp_path / "book.xlsx"))
    else:
        with pytest.warns(UserWarning, match="line 2, column 'u' is a formula"):
            read(tmp_path / "book.xlsx")
