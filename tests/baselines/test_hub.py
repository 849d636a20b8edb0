import huggingface_hub

from baselines.hub import make_resnet


def test_a_timeout_of_years_does_not_break_a_new_connection(monkeypatch):
    make_resnet("resnet50.a1_in1k")
    huggingface_hub.close_session()
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    assert make_resnet("resnet50.a1_in1k").num_features == 2048
