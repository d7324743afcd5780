from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsmt_tools import streams
from fsmt_tools.errors import FsmtError
from fsmt_tools.parallel import ordered_map


@given(
    st.text("a\r\n\x85\u2028é👍\ufeff"), st.integers(1, 9), st.sampled_from(["utf-8", "utf-16-le"])
)
def test_lines_do_not_depend_on_how_bytes_arrive(content, size, encoding):
    Path("in").write_bytes(content.encode(encoding))
    lines = [line.removeprefix("\ufeff") for line in content.split("\n")]
    expected = [line.removesuffix("\r") for line in (lines if lines[-1] else lines[:-1])]
    with patch.object(streams, "_BATCH_BYTES", size):
        assert list(streams.read_lines(["in"], encoding)) == expected


@given(st.integers(0, 30), st.integers(1, 40), st.sampled_from([b"\xff\nmore\n", b"\xc3"]))
def test_the_line_of_a_bad_byte(before, size, ending):
    Path("in").write_bytes("é\n".encode() * before + b"x" + ending)
    with patch.object(streams, "_BATCH_BYTES", size), pytest.raises(FsmtError) as caught:
        list(streams.read_lines(["in"]))
    assert caught.value.line == before + 1


def test_workers_keep_the_order_and_pass_errors_on():
    def square(n):
        if n == 50:
            raise FsmtError("cause", "remedy", "file", n)
        return n * n

    assert list(ordered_map(square, range(50), lambda n: n % 7 == 0)) == [n * n for n in range(50)]
    with pytest.raises(FsmtError, match="^file:50: cause; remedy$"):
        list(ordered_map(square, range(60)))
