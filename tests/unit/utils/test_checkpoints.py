"""Results on disk."""

import numpy as np
import pytest

from scgrn._utils import checkpoints
from scgrn._utils.checkpoints import open_checkpoint


def load_or_store(directory, value, *inputs):
    return open_checkpoint(directory, "step", *inputs).load_or_compute("name", lambda: value)


def test_result_is_read_only_for_equal_inputs_and_version(tmp_path, monkeypatch):
    assert load_or_store(tmp_path, None, np.arange(3), "a") is None
    assert load_or_store(tmp_path, 1, np.arange(3), "a") is None
    assert load_or_store(tmp_path, 2, np.array([0, 1, 3]), "a") == 2
    assert load_or_store(tmp_path, 3, np.arange(3), "b") == 3
    monkeypatch.setattr(checkpoints, "__version__", "99.0")
    assert load_or_store(tmp_path, 4, np.arange(3), "a") == 4


def test_truncated_file_is_recomputed_and_replaced(tmp_path, caplog):
    load_or_store(tmp_path, "first")
    (path,) = tmp_path.glob("*/*")
    path.write_bytes(path.read_bytes()[:-3])
    assert load_or_store(tmp_path, "second") == load_or_store(tmp_path, "third") == "second"
    assert "unreadable" in caplog.text


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_failed_write_leaves_no_file(tmp_path, caplog, error):
    class FailingValue:
        def __reduce__(self):
            raise error

    value = [bytes(100_000), FailingValue()]
    if error is OSError:
        assert load_or_store(tmp_path, value) is value
        assert "without saving" in caplog.text
    else:
        with pytest.raises(error):
            load_or_store(tmp_path, value)
    assert list(tmp_path.glob("*/*")) == []


def test_invalid_directory_raises(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ValueError, match=r"`checkpoint_dir` .* not a writable directory"):
        open_checkpoint(tmp_path / "file", "step")
    with pytest.raises(TypeError, match="`checkpoint_dir` must be the path"):
        open_checkpoint(True, "step")
