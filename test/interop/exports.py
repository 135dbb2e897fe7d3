"""pyarrow as a reader of exported folders, and openpyxl and XlsxWriter as readers and writers of workbooks."""

import datetime as dt

import openpyxl
import pyarrow as pa
import pyarrow.dataset as ds
import xlsxwriter
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.utils.escape import unescape

import peer

KEYS = [
    ("_text", pa.string()),
    ("day", pa.date32()),
    ("at", pa.timestamp("us", "UTC")),
    # pyarrow makes no decimal from the name of a folder.
    ("amount", pa.string()),
    ("ok", pa.bool_()),
]

HEADER = ["id", "name", "day", "at", "clock", "span", "share", "paid"]
MOMENT = dt.datetime(2024, 2, 29, 13, 14, 15, 678000)
ROW = [1, "Zoë 😀", MOMENT.date(), MOMENT, dt.time(8, 30), dt.timedelta(hours=36), 0.125, True]


def read_folder(path):
    return peer.rows(ds.dataset(path, partitioning=ds.partitioning(pa.schema(KEYS), flavor="hive")).to_table())


def read_workbook(path):
    """Each cell as its type and its value. openpyxl leaves the escapes in inline text to its caller."""
    sheet = openpyxl.load_workbook(path).active
    return [[f"{cell.data_type} {unescape(str(cell.value))}" for cell in row] for row in sheet.iter_rows()]


def write_openpyxl(path, is_1904, formula):
    book = openpyxl.Workbook()
    if is_1904:
        book.epoch = CALENDAR_MAC_1904
    sheet = book.active
    for row in (["Report"], [], HEADER, ROW):
        sheet.append(row)
    sheet.merge_cells("A1:H1")
    sheet["B4"] = CellRichText(TextBlock(InlineFont(b=True), "Zoë"), " 😀")
    sheet["G4"].number_format = "0.0%"
    if formula:
        sheet["A4"] = formula
    book.save(path)


def write_xlsxwriter(path, is_1904, formula):
    with xlsxwriter.Workbook(path, {"date_1904": is_1904, "constant_memory": is_1904}) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:H1", "Report")
        sheet.write_row(2, 0, HEADER)
        formats = [None, None, "dd/mm/yy", "m/d/yyyy h:mm AM/PM", "h:mm", "[h]:mm", "0%", None]
        for column, (value, code) in enumerate(zip(ROW, formats, strict=True)):
            sheet.write(3, column, value, code and book.add_format({"num_format": code}))
        sheet.write_formula("A4", formula or "=2-1", None, 0 if formula else 1)


peer.serve(read_folder, read_workbook, write_openpyxl, write_xlsxwriter)
