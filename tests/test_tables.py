import io

import numpy as np

from nodebench import tables


def test_a_csv_written_in_batches_keeps_every_row_and_its_text(monkeypatch):
    monkeypatch.setattr(tables, "ROWS_AT_ONCE", 2)
    ids = np.array(["007", 'a "b", c', "x"], object)
    columns = {"node": ids, "rank": np.arange(1, 4), "score": np.float32([0.1, 2, 1e-7])}
    tables.write_csv(columns, text := io.StringIO())
    assert text.getvalue() == 'node,rank,score\n007,1,0.1\n"a ""b"", c",2,2.0\nx,3,1e-07\n'
    assert tables.encode({"node": ids[:0]}, "empty.csv") == b"node\n"
