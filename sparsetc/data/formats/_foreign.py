"""Name the formats that are often tried and that we do not read."""

import re

from sparsetc.data._place import Place

# Libraries of signatures know media files and archives, and few of these.
FOREIGN_FORMATS = {
    "an Excel workbook in the old format, or with a password": rb"\xd0\xcf\x11\xe0",
    "Arrow or Feather": rb"ARROW1\0|FEA1.{0,8}\0|\xff{4}..\0\0",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "R's own data": rb"(RD[ABX]\d\n)?X\n\0\0",
    "a MATLAB file": rb"MATLAB \d\.\d MAT",
    "an SQLite database": rb"SQLite format 3\0",
    "a Stata, SPSS or SAS file": rb"<stata_dta>|\$FL[23]@|\0{12}\xc2\xea\x81\x60",
    "a PDF document": rb"%PDF-\d",
    "a tar archive": rb".{257}ustar[\0 ]",
    "Parquet, NumPy, Excel or HDF5 data within a pipe or a compressed file": (
        rb"PAR1\x15|\x93NUMPY|PK\x03\x04|\x89HDF\r\n"
    ),
    "HTML or XML": rb"(?i:\s*<(\?xml|!doctype|html|table)\b)",
    "ARFF": rb"(?i:(\s|%[^\n]*+)*+@relation\s)",
    "Matrix Market text": rb"%%MatrixMarket",
}


def refuse_foreign(head: bytes, path: str) -> None:
    for name, start in FOREIGN_FORMATS.items():
        if re.match(start, head, re.DOTALL):
            raise Place(path).error(
                f"is {name}, which sparsetc does not read; save the data as CSV, or as a plain "
                "Parquet, .xlsx, .npy or .npz file"
            )
