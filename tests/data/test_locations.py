import numpy as np
import pytest
from PIL import Image, ImageDraw

from otfcbm import InputError
from otfcbm.data.readers import read_dataset
from tests.data.builders import write

SIZE = (2000, 1000)


@pytest.fixture
def located(tmp_path):
    write(tmp_path, {"data/a/bad.jpg": "no image", "data/b/0.jpg": None, "c.txt": "wing\ntail"})
    Image.new("L", SIZE).save(tmp_path / "data/a/1.png")

    def read(headings, *rows, image="a/1.png"):
        lines = [f"image,part,{headings}", *(f"{image},wing,{row}" for row in rows)]
        write(tmp_path, {"where.csv": "\n".join(lines)})
        return read_dataset(*(str(tmp_path / name) for name in ("data", "c.txt", "where.csv")))

    return read


def centre(dataset):
    return dataset.records[0].points[:, 1:].mean(0).tolist()


def painted(mode, background, *colours, size=(200, 100)):
    """The first colour in the top left quarter, and a second in the bottom right."""
    mask = Image.new(mode, size, background)
    for colour, box in zip(colours, [(0, 0, 99, 49), (100, 50, 199, 99)], strict=False):
        ImageDraw.Draw(mask).rectangle(box, colour)
    return mask


@pytest.mark.parametrize(
    ("headings", "row"),
    [
        ("x,y", "1500,250"),
        ("X,Y", "75%,25 %"),
        ("x,y", "1 500px,250 px"),
        ("x,y,width,height", "50%,0,50%,500"),
        ("x,y,w,h", "1000,0,1000,500"),
        ("x1,y1,x2,y2", "1000,0,2000,500"),
        ("x0,y0,x1,y1", "1000,0,2000,500"),
        ("width,height,xmin,ymin,x_max,y_max", "2000,1000,1000,0,2000,500"),
    ],
)
def test_coordinates_are_converted(located, headings, row):
    assert centre(located(headings, row)) == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize(
    ("headings", "row", "message"),
    [
        ("x,y", "0.5,0.5", "or fractions"),
        ("x,y,width,height", "0,0,0.5,1", "or fractions"),
        ("x,y", '"1,500",250', "thousands"),
        ("x,y", "150%,25%", "inside the 2000 x 1000"),
        ("x,y", "yes,no", "not a number"),
        ("x,y,width,height", "1000,500,1800,900", "the box is not inside"),
        ("x,y,width,height", "10,10,50,", "width and height"),
        ("x,y,unit", "50,50,percent", "no unit"),
        ("x (%),y (%)", "50,50", "x and y"),
    ],
)
def test_doubtful_coordinates_are_refused(located, headings, row, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        located(headings, row)


def test_a_part_that_is_not_visible_has_no_point(located):
    assert centre(located("x,y,visible", "0,0,0", "1000,500,1")) == [0.5, 0.5]


def test_an_unreadable_photo_does_not_end_the_run(located):
    assert "line 2 of 'where.csv'" in located("x,y", "1,1", image="bad.jpg").notes[0]


@pytest.mark.parametrize(
    ("name", "mask"),
    [
        ("m.png", painted("RGBA", (0, 0, 0, 0), "red")),
        ("m.png", painted("RGBA", (255, 255, 255, 0), "black")),
        ("m.png", painted("RGBA", (0, 0, 0, 0), (0, 0, 255, 80))),
        ("m.png", painted("LA", (0, 0), (255, 255))),
        ("m.gif", painted("RGBA", (0, 0, 0, 0), "white")),
        ("m.png", painted("RGBA", "black", "white")),
        ("m.png", painted("I;16", 0, 1)),
        ("m.png", painted("1", 0, 1)),
        ("m.jpg", painted("RGB", "black", "white")),
        ("m.jpg", painted("RGB", "black", "red")),
    ],
)
def test_masks_as_people_paint_them(located, tmp_path, name, mask):
    mask.save(tmp_path / name)
    assert np.allclose(centre(located("mask", name)), 0.25, atol=0.03)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (painted("L", 255, 0), "the dark area or the bright one"),
        (painted("RGB", "white", "red"), "no black"),
        (painted("L", 2, 1, 3), "no black"),
        (painted("L", 0, 1, 2), "several shades"),
        (painted("RGB", "black", "red", "lime"), "several shades"),
        (painted("L", 0, 255, size=(100, 200)), "another shape"),
    ],
)
def test_doubtful_masks_are_refused(located, tmp_path, mask, message):
    mask.save(tmp_path / "m.png")
    with pytest.raises(InputError, match=f"line 2: 'm.png' .*{message}"):
        located("mask", "m.png")
