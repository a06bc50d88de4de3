import pytest

import segment
from bench.zoo import models
from tests.tiny_models import PADDLE_LINEAR


@pytest.fixture
def lac(locate):
    return locate(models.LAC_SEG).parent


def test_splits_its_samples_into_dictionary_words(lac, run_example):
    result = run_example("segment", lac)
    assert result.returncode == 0, result.stderr
    lines = [line.split(" / ") for line in result.stdout.splitlines()]
    assert ["".join(words) for words in lines] == list(segment.SAMPLE_SENTENCES)
    for words, known in zip(lines, [{"今天", "天气"}, {"我们", "北京"}, {"图书馆"}], strict=True):
        assert known <= set(words)


def test_keeps_traditional_and_unknown_characters_as_they_are_written(lac, tmp_path, capsys):
    (tmp_path / "text.txt").write_text("我們去圖書館\n\n\N{SAILBOAT}\n")
    assert segment.main([str(lac), f"--file={tmp_path / 'text.txt'}"]) == 0
    assert capsys.readouterr().out == "我們 / 去 / 圖書館\n\N{SAILBOAT}\n"


def test_mistakes_are_named(lac, tmp_path, capsys):
    assert segment.main([str(PADDLE_LINEAR)]) == 1
    assert "is not a segmenter" in capsys.readouterr().err
    assert segment.main([str(lac), f"--dictionaries={tmp_path}"]) == 1
    assert "word.dic" in capsys.readouterr().err
