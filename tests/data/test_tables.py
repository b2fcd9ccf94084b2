import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lowshot.core.errors import LowshotError
from lowshot.data.folder import Member
from lowshot.data.tables import read_columns

ROWS = [["café, nice", "007"], ["none", "null"]]


def read(folder, content, columns=None):
    path = folder / "train.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [cells for _, cells in read_columns(Member(path), ["text", "label"], columns)]


@pytest.mark.parametrize(
    "content",
    [
        'text,label\n"café, nice",007\nnone,null\n',
        '\ufefftext,label\r\n"café, nice",007\r\nnone,null',
        "text;label\ncafé, nice;007\nnone;null\n".encode("cp1252"),
        "text\tlabel\r\ncafé, nice\t007\r\nnone\tnull\r\n".encode("utf-16"),
        'My reviews\n\n Label ,id,TEXT\n007,1,"café, nice"\n,,\n\nnull,2,none\n',
    ],
)
def test_a_table_is_read_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == ROWS


@pytest.mark.parametrize("header", ["", "label,text\n", "Class Index,Text\n"])
def test_named_columns_work_with_or_without_a_header(tmp_path, header):
    assert read(tmp_path, header + '007,"café, nice"\nnull,none\n', ["label", "text"]) == ROWS


def test_a_quote_in_an_unquoted_tsv_is_text(tmp_path):
    rows = read(tmp_path, 'text\tlabel\n"so bad\t0\nit is good"\t1\n')
    assert rows == [['"so bad', "0"], ['it is good"', "1"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("text,label\ncafé,1\n".encode() + b"\xff,0\n", "line 3: not UTF-8"),
        ("text,label\n", "no rows"),
        ("review,label\nfine,1\n", "no header with the columns text, label"),
        ("text,label\nfine,1\nwell, no,0\n", "line 3: 3 cell"),
        ('text,label\nfine,1\n"open,0\nfine,1\n', "line 3.*quotes"),
        ("text,label,Label\nfine,1,0\n", "one column 'label'"),
    ],
)
def test_a_bad_table_is_refused_with_the_place(tmp_path, content, message):
    with pytest.raises(LowshotError, match=f"train.csv.*{message}"):
        read(tmp_path, content)


cell = st.text('ab ,;\t"\n|é', max_size=8).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(cell, cell), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_comes_back(tmp_path_factory, rows, delimiter):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([("text", "label"), *rows])
    assert read(tmp_path_factory.mktemp("table"), file.getvalue()) == [[*row] for row in rows]
