"""A file's path in the place of data."""

import likeliest as lk


def test_compare_reads_a_file_as_fit_does(tmp_path):
    (path := tmp_path / "hours.csv").write_text("hours\n1.5\n2.25\n4\n3.1\n")
    expected = lk.fit("weibull", [1.5, 2.25, 4, 3.1]).params
    assert lk.compare(path, families="weibull")[0].params == expected
    assert lk.fit("weibull", str(path)).params == expected
