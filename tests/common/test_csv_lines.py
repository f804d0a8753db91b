"""The lines of the reports that people open in a spreadsheet."""

import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from tasks.common.formats.tables import csv_lines
from tasks.common.text import printable


@given(st.lists(st.text('a ,"=+-@\t\r\n\x00é\u2028', max_size=4) | st.integers(), max_size=4))
def test_a_line_is_what_the_csv_module_writes_with_no_formula_or_control_character(row):
    expected, cells = io.StringIO(), map(printable, row)
    csv.writer(expected).writerow([f"'{cell}" if cell[:1] in set("=+-@\t") else cell for cell in cells])
    assert list(csv_lines([row])) == [expected.getvalue()]
