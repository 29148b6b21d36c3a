"""A downloaded model opens as it is."""

import zipfile

import pytest

import otfcbm
from otfcbm import InputError
from otfcbm.model import folder
from visualization.dashboard.model_files import zipped


def test_a_zipped_model_opens_within_limits(birds, tmp_path, monkeypatch):
    monkeypatch.setenv("OTFCBM_CACHE", str(tmp_path / "cache"))
    name, content = zipped(birds)
    (tmp_path / name).write_bytes(content)
    with monkeypatch.context() as patch:
        patch.setattr(folder, "MAX_UNPACKED_BYTES", 1000)
        with pytest.raises(InputError, match="too large"):
            otfcbm.load(tmp_path / name)
    assert otfcbm.load(str(tmp_path / name)).concepts == birds.concepts

    (tmp_path / "cut.zip").write_bytes(content[:1000])
    with zipfile.ZipFile(tmp_path / "stray.zip", "w") as archive:
        archive.writestr("../../../stray.txt", "")
    for bad, cause in (("cut.zip", "damaged"), ("stray.zip", "holds no model")):
        with pytest.raises(InputError, match=cause):
            otfcbm.load(tmp_path / bad)
    assert not list(tmp_path.rglob("stray.txt"))
