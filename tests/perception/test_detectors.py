"""The detectors that need no download, mostly through `shadowhound detect`."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
import skimage.data
import skimage.measure
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper
from PIL import Image, ImageDraw

from shadowhound.errors import UserError
from shadowhound.perception.colour import ColourDetector
from shadowhound.perception.detector import Picture
from shadowhound.perception.regions import region_at
from shadowhound.simulation.scenes import furnished_room
from shadowhound_cli.detect import command
from tests.perception.pictures import frame_of, thing


def detect(*arguments):
    done = CliRunner().invoke(command, [*map(str, arguments), "--json"], catch_exceptions=False)
    return {row["label"]: row["box"] for row in json.loads(done.stdout)["detections"]}


def red_disc():
    image = Image.new("RGB", (400, 300), "white")
    ImageDraw.Draw(image).ellipse((40, 100, 120, 180), "#d02020")
    return image


@pytest.mark.parametrize("seed", range(200, 206))
def test_balls_and_boxes_are_told_apart_in_any_rooms_light(seed):
    decor = furnished_room(seed)
    things = [
        each.model_copy(update={"at": (2.5, y)})
        for each, y in zip(decor.objects, (-1.1, -0.4, 0.3, 1.0), strict=True)
    ]
    frame = frame_of(*things, light=decor.light, floor=decor.floor)
    spotted = sorted(ColourDetector().detect(Picture.of(frame)), key=lambda each: -each.box.left)
    # An orange ball whose edge merges with a wooden floor is in doubt, and may go unreported.
    assert [each.label for each in spotted] in (
        ["red ball", "orange ball", "blue ball", "red box"],
        ["red ball", "blue ball", "red box"],
    )


def test_a_red_cylinder_is_no_ball():
    spotted = ColourDetector().detect(Picture.of(frame_of(thing("red can", 2, 0, shape="cylinder"))))
    assert "red ball" not in [each.label for each in spotted]


@pytest.mark.parametrize("photograph", ["astronaut", "chelsea", "coffee", "rocket"])
def test_real_photographs_with_no_ball_show_no_red_one(photograph):
    Image.fromarray(getattr(skimage.data, photograph)()).save("photo.png")
    assert "red ball" not in detect("photo.png")


@settings(max_examples=40)
@given(st.integers(1, 90), st.integers(1, 90), st.integers(1, 8), st.integers(0, 999))
def test_any_patchwork_gives_only_finite_boxes(width, height, patches, seed):
    colours = np.random.default_rng(seed).choice([0, 255], (patches, patches, 3)).astype(np.uint8)
    image = Image.fromarray(colours).resize((width, height), Image.Resampling.NEAREST)
    for spotted in ColourDetector().detect(Picture(image)):
        assert np.isfinite(spotted.box).all()
        assert 0 <= spotted.confidence <= 1


@given(st.integers(1, 12), st.integers(1, 12), st.integers(0, 9999))
def test_a_flood_fills_the_region_that_scikit_image_labels(height, width, seed):
    chance = np.random.default_rng(seed)
    mask, start = chance.random((height, width)) < 0.6, tuple(chance.integers((height, width)))
    mask[start] = True
    labels = skimage.measure.label(mask, connectivity=1)
    assert np.array_equal(region_at(mask, *start), labels == labels[start])


def test_a_ball_that_fills_most_of_the_picture_is_seen_whole():
    image = Image.new("RGB", (640, 360), "white")
    ImageDraw.Draw(image).ellipse((160, 20, 480, 340), "#2040d0")
    image.save("near.png")
    assert detect("near.png") == {"blue ball": pytest.approx([160, 20, 481, 341], abs=4)}


def test_a_thousand_vivid_specks_do_not_hide_a_ball_below_them():
    specks = np.random.default_rng(0).integers(0, 256, (72, 128, 3), np.uint8)
    image = Image.fromarray(specks).resize((640, 360), Image.Resampling.NEAREST)
    ImageDraw.Draw(image).rectangle((290, 280, 370, 360), "grey")
    ImageDraw.Draw(image).ellipse((305, 295, 355, 345), "#c04038")
    assert "red ball" in [each.label for each in ColourDetector().detect(Picture(image))]


def test_what_is_seen_is_drawn_on_a_copy():
    red_disc().save("ball.png")
    before = Path("ball.png").read_bytes()
    assert detect("ball.png") == {"red ball": pytest.approx([40, 100, 121, 181], abs=3)}
    red, green, _ = np.asarray(Image.open("ball.detected.jpg"), int)[175:186, 42:55].T
    assert (green - red).max() > 30  # the box's corner
    assert Path("ball.png").read_bytes() == before


def test_a_phones_sideways_photograph_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    red_disc().rotate(90, expand=True).save("phone.JPG", "JPEG", exif=exif, quality=95)
    assert detect("phone.JPG") == {"red ball": pytest.approx([40, 100, 121, 181], abs=3)}


@pytest.mark.parametrize("mode", ["RGBA", "P", "CMYK"])
def test_pictures_in_other_modes_work(mode):
    red_disc().convert(mode, palette=Image.Palette.ADAPTIVE).save("ball.tiff")
    assert list(detect("ball.tiff")) == ["red ball"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["notes.jpg"], "not a picture"),
        (["cut.png"], "cannot be read"),
        (["ball.png", "-o", "ball.png"], "the picture itself"),
        (["ball.png", "-o", "out.txt"], "picture's ending"),
        (["ball.png", "--target", "cat"], r"pip install '\.\[perception\]'"),
        (["ball.png", "--detector", "sonar"], "colour"),
        (["ball.png", "--detector", "yolo"], "SHADOWHOUND_YOLO_MODEL"),
        (["ball.png", "--yolo-model", "notes.jpg"], "not an ONNX model"),
    ],
)
def test_bad_input_is_named(arguments, complaint):
    red_disc().save("ball.png")
    Path("cut.png").write_bytes(Path("ball.png").read_bytes()[:400])
    Path("notes.jpg").write_text("milk, eggs")
    with pytest.raises(UserError, match=complaint):
        detect(*arguments)


def yolo_file(output, redness_at, metadata):
    """A network in Ultralytics' layout. One of its scores is how red the middle of its input is."""
    mask, middle = np.zeros_like(output), np.zeros((1, 3, 64, 64), np.float32)
    mask[redness_at], middle[0, 0, 32, 32] = 1, 1
    constants = {"middle": middle, "mask": mask[None], "rest": output[None]}
    nodes = [
        helper.make_node("Mul", ["images", "middle"], ["pixel"]),
        helper.make_node("ReduceSum", ["pixel"], ["redness"], keepdims=0),
        helper.make_node("Mul", ["redness", "mask"], ["score"]),
        helper.make_node("Add", ["score", "rest"], ["output0"]),
    ]
    graph = helper.make_graph(
        nodes,
        "yolo",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, middle.shape)],
        [helper.make_tensor_value_info("output0", TensorProto.FLOAT, (1, *output.shape))],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    helper.set_model_props(model, metadata)
    onnx.save(model, "yolo.onnx")
    return "--detector", "yolo", "--yolo-model", "yolo.onnx"


METADATA = {"names": "{0: 'person', 1: 'sports_ball'}", "imgsz": "[64, 64]", "task": "detect"}


@pytest.mark.parametrize("layout", ["anchors", "boxes"])
def test_a_yolo_files_boxes_are_put_back_on_the_picture(layout):
    if layout == "anchors":  # with a weaker double of the ball, which must go
        output, redness_at = np.zeros((6, 84), np.float32), (5, 0)
        output[:4, 0], output[:, 1] = (32, 32, 16, 16), (33, 32, 16, 16, 0, 0.5)
    else:
        output, redness_at = np.zeros((300, 6), np.float32), (0, 4)
        output[0] = (24, 24, 40, 40, 0, 1)
    options = yolo_file(output, redness_at, METADATA)
    Image.new("RGB", (640, 320), "red").save("red.png")
    Image.new("RGB", (640, 320), "blue").save("blue.png")
    assert detect("red.png", *options) == {"sports ball": [240, 80, 400, 240]}
    assert detect("blue.png", *options).get("sports ball") != [240, 80, 400, 240]


@pytest.mark.parametrize(
    ("shape", "metadata", "complaint"),
    [
        ((6, 84), {}, "does not name its classes"),
        ((6, 84), METADATA | {"task": "obb"}, "no upright boxes"),
        ((3, 84), METADATA, "not boxes of 2 classes"),
        ((6, 84), METADATA | {"imgsz": "[32, 32]"}, "does not take one RGB picture"),
    ],
)
def test_an_onnx_file_that_is_no_yolo_detector_is_refused(shape, metadata, complaint):
    red_disc().save("ball.png")
    with pytest.raises(UserError, match=complaint):
        detect("ball.png", *yolo_file(np.zeros(shape, np.float32), (0, 0), metadata))
