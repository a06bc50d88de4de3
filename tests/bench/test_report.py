import json

from bench.contest import Score, Standings
from bench.report import Report


def report(threads=2, our_rounds=(0.010, 0.011, 0.5)):
    scores = [
        Score("proa", "onnx", list(our_rounds), [0.05], 10 << 20),
        Score("onnxruntime", "onnx", [0.044] * 3, [0.04], 200 << 20),
        Score("openvino", "onnx", [0.033] * 3, [0.3], 600 << 20),
        Score("openvino", "paddle", [0.001, 0.022, 0.023], [0.2], 700 << 20),
    ]
    return Report("a CPU", {}, 7, [Standings("rec-fixed", threads, scores, [])])


def test_the_ratio_is_of_median_rounds_against_the_fastest_form_of_the_fastest_peer():
    assert "| rec-fixed | 2 | 11.0 | 44.0 | 22.0 | 2.00x | 1.5x, met |" in report().as_markdown()


def test_a_missed_target_is_marked():
    assert "| 1.10x | 1.5x, MISSED |" in report(our_rounds=[0.020]).as_markdown()


def test_speed_has_no_target_on_one_thread():
    assert "| 2.00x | - |" in report(threads=1).as_markdown()


def test_json_holds_the_ratios_and_every_round():
    (standings,) = json.loads(report().as_json())["standings"]
    ratios = [round(standings[f"{name}_ratio"], 6) for name in ("speed", "load", "memory")]
    assert ratios == [2, 0.8, 20]
    assert standings["scores"][0]["rounds"] == [0.010, 0.011, 0.5]


def test_int16_is_compared_with_the_fp32_peers_and_the_others_stand_beside_it():
    scores = [
        Score("proa", "onnx", [0.001], [1], aside=True),
        Score("proa-int16", "onnx", [0.010], [1], error=3e-4),
        Score("openvino", "onnx", [0.030], [1]),
        Score("openvino-bf16", "onnx", [0.015], [1], error=6e-2, aside=True),
    ]
    text = Report("a CPU", {}, 7, [Standings("rec-fixed-int16", 2, scores, [])]).as_markdown()
    assert "| rec-fixed-int16 | 2 | 1.00 | 10.0 | 30.0 | 15.0 | 3.00x | 2x, met |" in text
    assert "| rec-fixed-int16 | 2 | openvino-bf16 | onnx | 6.0e-02 |" in text
