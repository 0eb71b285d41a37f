import base64
import io

import numpy as np
from PIL import Image

from millsight.report.page import Facts, Gallery, Heading, Table, picture, render_page


def test_text_stays_text_in_every_block():
    text = '"><b>'
    shown = picture(np.zeros((8, 8), np.uint8), text)
    blocks = [text, Heading(text), Facts({text: text}), Table([text], [[text]]), shown, Gallery([shown])]
    page = render_page(text, blocks)
    assert "<b>" not in page
    assert page.count("&lt;b&gt;") == 12


def test_a_picture_is_held_in_the_page_in_its_own_colours_and_at_a_bounded_size():
    source = picture(np.full((1000, 4000, 3), (200, 0, 0), np.uint8), "").source
    image = Image.open(io.BytesIO(base64.b64decode(source.removeprefix("data:image/jpeg;base64,"))))
    assert image.size == (1600, 400)
    assert np.allclose(image.getpixel((0, 0)), (200, 0, 0), atol=3)
