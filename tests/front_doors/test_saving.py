"""A file that is replaced keeps its links and permissions."""

from rebalance.calls.saving import saving


def test_overwriting_follows_a_link_and_keeps_a_file_private(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(0o600)
    link.symlink_to(real)
    with saving(link, overwrite=True) as partial:
        partial.write_text("new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o600)
