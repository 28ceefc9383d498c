import numpy as np
import pytest

from nodebench import NodebenchError, vector_files
from nodebench.graph import Graph

IDS = ["007", "NA", '"Zoë', "#4"]
GRAPH = Graph.from_pairs([IDS[:2], IDS[2:]])


@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("", " \n"), ("\ufeff", "\r\n")])
def test_word2vec_text_is_read_as_programs_write_it(tmp_path, start, line_end):
    lines = ["5 2", *(f"{node} {place} -1e-1" for place, node in enumerate(IDS)), "NA 9 9", ""]
    (file := tmp_path / "v.vec").write_bytes((start + line_end.join(lines)).encode())
    vectors = vector_files.read(file, GRAPH)[GRAPH.locate(IDS)]
    assert np.array_equal(vectors, np.float32([[place, -0.1] for place in range(4)]))


@pytest.mark.parametrize(
    "text",
    ["", "007 1 2\nNA 3 4\n", "3 2\n007 1 2\n", "2 2\n007 1 2\nNA 3\n", "1 2\n007 1 2 3\n", "1 2\n007 a b\n"],
)
def test_a_file_that_is_cut_short_or_ragged_is_refused(tmp_path, text):
    (file := tmp_path / "v.vec").write_text(text)
    with pytest.raises(NodebenchError, match="not word2vec text"):
        vector_files.read(file, GRAPH)
