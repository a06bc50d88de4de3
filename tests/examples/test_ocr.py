"""The OCR example, with PP-OCRv4 in the place of the official models."""

import shutil
import time

import numpy as np
import onnx
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageFont

import ocr
from bench.zoo import models
from pictures import SAMPLE_LINES

PAGE_LINES = [
    "ACKNOWLEDGEMENTS",
    "We would like to thank all the designers and",
    "contributors who have been involved in the",
    "production of this book; their contributions",
    "have been indispensable to its creation. We",
    "would also like to express our gratitude to all",
    "the producers for their invaluable opinions",
    "and assistance throughout this project. And to",
    "the many others whose names are not credited",
    "but have made specific input in this book, we",
    "thank you for your continuous support.",
]
WORD = "Lighthouse"


def texts(output):
    return [line.split(maxsplit=1)[1] for line in output.splitlines()]


def sign(mode="RGB", paper="white", ink="black", size=(420, 120), words=((WORD, 30, 30),)):
    picture = Image.new(mode, size, paper)
    for word, left, top in words:
        ImageDraw.Draw(picture).text((left, top), word, ink, ImageFont.load_default(48))
    return picture


@pytest.fixture(scope="module")
def dictionary(shared_models):
    return shared_models / "onnx" / "ppocr_keys_v1.txt"


@pytest.fixture(scope="module")
def named_models(locate, dictionary):
    det, rec = locate(models.V4_DET_ONNX), locate(models.V4_REC_ONNX)
    return {"det": det, "rec": rec, "dictionary": dictionary}


@pytest.fixture
def command(named_models, tmp_path, capsys):
    """Returns the exit status, and what was printed."""

    def command(*image, **changes):
        options = {"output": tmp_path / "boxes.png", **named_models, **changes}
        flags = [f"--{name}={value}" for name, value in options.items() if value]
        return ocr.main([*map(str, image), *flags]), capsys.readouterr()

    return command


@pytest.fixture
def read(command):
    def read(*image, **changes):
        status, output = command(*image, **changes)
        assert status == 0, output.err
        return texts(output.out)

    return read


@pytest.fixture
def saved(tmp_path):
    def saved(picture, name="picture.png", **options):
        picture.save(tmp_path / name, **options)
        return tmp_path / name

    return saved


def test_reads_a_photograph_of_a_page(read, shared_models):
    assert read(shared_models / "images" / "page-en" / "img_12.jpg") == PAGE_LINES


def test_reads_its_own_sample(read):
    assert read() == list(SAMPLE_LINES)


def test_reads_a_folder_and_goes_on_past_a_bad_picture(command, tmp_path):
    folder = tmp_path / "pages"
    folder.mkdir()
    assert "holds no pictures" in command(folder)[1].err
    sign().save(folder / "a.png")
    (folder / "b.jpg").write_text("not a picture")
    sign(words=[("Anchor", 30, 30)]).save(folder / "c.JPG")
    (folder / "notes.txt").touch()

    status, output = command(folder)

    lines = [line.split()[::2] for line in output.out.splitlines()]
    assert (status, lines) == (1, [["a.png", WORD], ["c.JPG", "Anchor"]])
    assert "b.jpg: cannot identify image file" in output.err
    assert "3/3" in output.err
    assert {file.name for file in (tmp_path / "boxes").iterdir()} == {"a.png.png", "c.JPG.png"}


def test_draws_a_box_close_around_the_text(read, saved, tmp_path):
    # Large enough to be reduced for the detector, so that the box has to be scaled back.
    picture = sign(size=(1900, 1000), words=[(WORD, 1500, 800)])
    assert read(saved(picture)) == [WORD]
    red = (np.asarray(Image.open(tmp_path / "boxes.png")) == (255, 0, 0)).all(axis=2)
    box, ink = np.argwhere(red), np.argwhere(np.asarray(picture)[..., 0] < 128)
    np.testing.assert_allclose(box.min(axis=0), ink.min(axis=0), atol=20)
    np.testing.assert_allclose(box.max(axis=0), ink.max(axis=0), atol=20)


def test_reads_across_a_row_before_going_down(read, saved):
    words = [("North", 30, 38), ("East", 500, 30), ("South", 30, 150), ("West", 500, 158)]
    assert read(saved(sign(size=(700, 260), words=words))) == ["North", "East", "South", "West"]


@pytest.mark.parametrize("degrees", [-25, 25])
def test_reads_slanted_text(degrees, read, saved):
    slanted = sign().rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    assert read(saved(slanted)) == [WORD]


def test_turns_a_photograph_as_its_exif_says(read, saved):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 8
    on_its_side = sign().transpose(Image.Transpose.ROTATE_270)
    assert read(saved(on_its_side, "photo.jpg", exif=exif)) == [WORD]


@pytest.mark.parametrize(
    ("picture", "name"),
    [
        (sign("L"), "grey.png"),
        (sign("1"), "bilevel.png"),
        (sign().quantize(16), "palette.gif"),
        (sign().convert("CMYK"), "print.jpg"),
        (Image.fromarray(np.asarray(sign("L"), np.uint16) * 200 + 9000), "deep-grey.png"),
        (sign("RGBA", paper=(0, 0, 0, 0)), "dark-on-clear.png"),
        (sign("RGBA", paper=(255, 255, 255, 0), ink="white"), "light-on-clear.png"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_reads_every_kind_of_pixel(picture, name, read, saved):
    assert read(saved(picture, name)) == [WORD]


@pytest.mark.parametrize("size", [(1, 1), (2000, 2), (2, 2000), (40000, 40), (6000, 6000)])
def test_a_blank_picture_of_any_size_has_no_lines(size, read, saved):
    assert read(saved(Image.new("L", size, "white"))) == []


def test_reads_a_long_receipt(read, saved):
    receipt = sign(size=(420, 6000), words=[("Rope", 30, 100), ("Total", 30, 5800)])
    assert read(saved(receipt)) == ["Rope", "Total"]


def test_takes_the_dictionary_from_onnx_metadata(read, saved, named_models, dictionary, tmp_path):
    model = onnx.load(named_models["rec"])
    onnx.helper.set_model_props(model, {"character": dictionary.read_text()})
    onnx.save(model, tmp_path / "rec.onnx")
    assert read(saved(sign()), rec=tmp_path / "rec.onnx", dictionary=None) == [WORD]


def test_uses_the_official_models_from_the_cache_of_the_hub(
    refusing_hub, run_example, locate, shared_models, tmp_path
):
    stand_ins = {
        "det": (models.V4_DET, "ppocr-v5-mobile-det"),
        "rec": (models.V4_REC, "ppocr-v4-mobile-rec-pir"),
    }
    for task, (source, official) in stand_ins.items():
        settings = shared_models / "programs-only" / official / "inference.yml"
        repository = refusing_hub / f"models--PaddlePaddle--PP-OCRv5_mobile_{task}"
        commit, program = "0" * 40, locate(source)
        for folder in ("refs", "blobs", f"snapshots/{commit}"):
            (repository / folder).mkdir(parents=True)
        (repository / "refs/main").write_text(commit)
        shutil.copy(program, repository / "blobs/0")
        shutil.copy(program.with_suffix(".pdiparams"), repository / "blobs/1")
        shutil.copy(settings, repository / "blobs/2")
        # The stand-in is a `.pdmodel` under another name: proa tells a format by its content.
        for blob, suffix in enumerate(["json", "pdiparams", "yml"]):
            link = repository / "snapshots" / commit / f"inference.{suffix}"
            link.symlink_to(f"../../blobs/{blob}")

    result = run_example("ocr")

    assert result.returncode == 0, result.stderr
    assert texts(result.stdout) == list(SAMPLE_LINES)
    assert " ms" in result.stderr
    assert (tmp_path / "ocr-boxes.png").exists()


@pytest.mark.usefixtures("refusing_hub")
def test_a_refusing_hub_promptly_gives_status_3(run_example):
    start = time.monotonic()
    result = run_example("ocr")
    assert result.returncode == 3
    assert "did not serve PaddlePaddle/PP-OCRv5_mobile_det: 403" in result.stderr
    assert "Traceback" not in result.stderr
    assert time.monotonic() - start < 15


def test_mistakes_are_named(command, named_models, tmp_path):
    text = tmp_path / "short.txt"
    text.write_text("a\nb\n")
    mistakes = {
        "No such file or directory": command(tmp_path / "absent.png"),
        "cannot identify image file": command(text),
        "absent-model": command(det=tmp_path / "absent-model"),
        "is not a text detector": command(det=named_models["rec"]),
        "is not a text recognizer": command(rec=named_models["det"]),
        "name one with --dictionary": command(dictionary=None),
        "the dictionary has 2 characters": command(dictionary=text),
    }
    for cause, (status, output) in mistakes.items():
        assert status == 1
        assert cause in output.err
