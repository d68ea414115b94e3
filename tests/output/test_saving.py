"""Files are replaced whole, and all together or not at all."""

import os

import pytest

from mdpsolve.output.saving import Drafts


def test_an_interrupted_second_file_leaves_both_old_ones(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.write_text("precious")
    second.write_text("precious")

    def interrupted(file):
        file.write(b"half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Drafts() as drafts:
        drafts.add(str(first), lambda file: file.write(b"new"))
        drafts.add(str(second), interrupted)
    assert first.read_text() == second.read_text() == "precious"
    assert sorted(os.listdir(tmp_path)) == ["first", "second"]
