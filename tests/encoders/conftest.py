import pytest

from tests.encoders.tiny import use_processor


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """An empty cache, on the ONNX path unless a test says otherwise."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("OTFCBM_CACHE", str(folder))
    monkeypatch.delenv("OTFCBM_CACHE_GB", raising=False)
    use_processor(monkeypatch, bfloat16=False)
    return folder
