"""`shadowhound detect`: the robot's detectors, tried on a picture of the user's."""

import warnings
from pathlib import Path

import click
from PIL import Image, ImageDraw, ImageFont, ImageOps, UnidentifiedImageError

from shadowhound.errors import UserError
from shadowhound.perception.detector import Picture, Spotted, strongest
from shadowhound.perception.perceiver import SAME_BOX, abilities_of
from shadowhound.perception.settings import PerceptionSettings
from shadowhound.settings import load_settings
from shadowhound_cli.output import json_option, print_json, printable

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF", "TIFF")
INK, PAPER = "black", "#7dff5a"


def read_picture(path: Path) -> Image.Image:
    """Upright, as a phone's gallery shows it, and on white where it is transparent."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            image = ImageOps.exif_transpose(Image.open(path, formats=FORMATS))
    except (Image.DecompressionBombWarning, Image.DecompressionBombError):
        raise UserError(f"{path} has over {Image.MAX_IMAGE_PIXELS:,} pixels: shrink it") from None
    except UnidentifiedImageError:
        raise UserError(f"{path} is not a picture in one of these formats: {', '.join(FORMATS)}") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise UserError(f"{path} cannot be read: {error}") from None
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def draw(image: Image.Image, spotted: list[Spotted]) -> None:
    pen, size = ImageDraw.Draw(image), max(max(image.size) // 40, 10)
    font = ImageFont.load_default(size)
    for thing in reversed(spotted):
        left, top, right, bottom = thing.box.scaled(*image.size)
        pen.rectangle((left, top, right, bottom), outline=PAPER, width=max(size // 7, 1))
        text = f"{printable(thing.label)} {thing.confidence:.2f}"
        at = max(min(left, image.width - font.getlength(text)), 0), max(top - 1.2 * size, 0)
        pen.rectangle(pen.textbbox(at, text, font, stroke_width=2), fill=PAPER)
        pen.text(at, text, INK, font)


@click.command()
@click.argument("image", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--detector", "detectors", multiple=True, help="colour, owlvit or yolo. May be repeated.")
@click.option("--target", "targets", multiple=True, help="A phrase for owlvit to look for. May be repeated.")
@click.option("--yolo-model", type=click.Path(dir_okay=False), help="An ONNX file.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to draw. By default NAME.detected.jpg, in the working directory.",
)
@json_option
def command(
    image: Path,
    detectors: tuple[str, ...],
    targets: tuple[str, ...],
    yolo_model: str | None,
    output: Path | None,
    as_json: bool,
) -> None:
    """Draw what the configured detectors see in a picture. No service needs to be running."""
    output = output or Path(f"{image.stem}.detected.jpg")
    if output.exists() and output.samefile(image):
        raise UserError(f"{output} is the picture itself: choose another --output")
    if Image.registered_extensions().get(output.suffix.lower()) not in FORMATS:
        raise UserError(f"{output} needs a picture's ending, such as .jpg or .png")
    settings = load_settings(PerceptionSettings, detectors=",".join(detectors) or None, yolo_model=yolo_model)
    picture, chosen = Picture(read_picture(image)), settings.models().open_detectors()
    for target in targets:
        if why := abilities_of(chosen).cannot_see(target):
            raise UserError(why)
    found = [thing for detector in chosen for thing in detector.detect(picture, targets)]
    spotted = strongest(found, SAME_BOX, by_label=True)
    draw(picture.image, spotted)
    picture.image.save(output)

    boxes = [[round(edge) for edge in thing.box.scaled(*picture.image.size)] for thing in spotted]
    if as_json:
        rows = [
            {"label": thing.label, "confidence": round(thing.confidence, 3), "box": box}
            for thing, box in zip(spotted, boxes, strict=True)
        ]
        return print_json({"detections": rows, "output": str(output)})
    for thing, (left, top, right, bottom) in zip(spotted, boxes, strict=True):
        click.echo(
            f"{thing.confidence:.2f}  {printable(thing.label)}  ({left}, {top}) to ({right}, {bottom})"
        )
    names = " and ".join(detector.name for detector in chosen)
    return click.echo(f"{names} found {len(spotted) or 'nothing'}. Drew {printable(str(output))}")
