"""What a user already had stays as it was: links, permissions and the values of a frame."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import rebalance
from rebalance.calls.saving import saving
from tests.support import blobs, resample


def features_and_labels():
    frame = pd.DataFrame(blobs(50, 10))
    return frame.drop(columns="y"), frame["y"]


def test_overwriting_follows_a_link_and_keeps_a_file_private(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(0o600)
    link.symlink_to(real)
    with saving(link, overwrite=True) as partial:
        partial.write_text("new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_a_sampler_refuses_weights_that_it_cannot_pass_on():
    with pytest.raises(rebalance.InvalidInputError, match="class_weight"):
        rebalance.Sampler("class-weight").fit_resample(*features_and_labels())


def test_bins_and_long_integers_come_back_as_they_were():
    x, y = features_and_labels()
    x = x.assign(binned=pd.cut(x["x0"], 3), long=pd.Series([2**60 + 1] * 59 + [None], dtype=object))
    y = pd.cut(y, 2)
    new_x, new_y = rebalance.Sampler().fit_resample(x, y)
    pd.testing.assert_frame_equal(new_x[:60], x)
    pd.testing.assert_series_equal(new_y[:60], y)
    assert new_x["long"][0] == 2**60 + 1
    assert new_y.value_counts().tolist() == [50, 50]


def test_a_target_of_nested_levels_is_refused():
    labels = pa.DictionaryArray.from_arrays(np.arange(60) // 50, [{"left": 0}, {"left": 1}])
    with pytest.raises(rebalance.InvalidInputError, match="cannot hold labels"):
        resample("smote", blobs(50, 10) | {"y": labels})
