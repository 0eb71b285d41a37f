from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from millsight.core.errors import InputError
from millsight.formats.decoding import Decoder, rising
from millsight.formats.images import write_image
from millsight.formats.video import open_recording, write_video

NOISE = np.random.default_rng(0).integers(0, 12, (30, 48, 80), np.uint8)
CODECS = [
    ("mjpeg", ".avi"),
    ("mpeg2video", ".ts"),
    ("mpeg4", ".avi"),
    ("libx264", ".mkv"),
    ("libx264", ".ts"),
    ("libx265", ".ts"),
]


def record(path, codec, rotation=0, aspect=None):
    """30 frames at 25 a second. The top left corner of frame n has the grey level 8 n."""
    with av.open(path, "w") as container:
        stream = container.add_stream(
            codec, 25, {"x265-params": "log-level=none:pools=none:bframes=0"} if codec == "libx265" else {}
        )
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = 80, 48, "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if rotation:
            stream.set_display_rotation(rotation)
        if aspect:
            encoder.sample_aspect_ratio = aspect
        for number, noise in enumerate(NOISE):
            picture = noise * 4
            picture[:16, :16] = 8 * number
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(("codec", "suffix"), CODECS)
def test_every_frame_comes_once_in_order_with_its_time(tmp_path, codec, suffix):
    recording = open_recording(record(tmp_path / f"\u00e4{suffix}", codec))
    frames = list(recording)
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(30) / 25, abs=1e-6)
    assert [frame.picture[4:12, 4:12].mean() for frame in frames] == pytest.approx(8 * np.arange(30), abs=3.9)
    assert recording.problems == []


@pytest.mark.parametrize(("codec", "suffix"), CODECS)
def test_a_truncated_recording_gives_true_frames_and_says_where_it_broke(tmp_path, codec, suffix):
    path = record(tmp_path / f"a{suffix}", codec)
    whole = {round(frame.time_s, 3): frame.picture for frame in open_recording(path)}
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4 | 1])
    recording = open_recording(path)
    frames = list(recording)
    sound = [frame for frame in frames if frame.picture is not None]
    assert 5 < len(sound) < 30
    assert all(np.array_equal(frame.picture, whole[round(frame.time_s, 3)]) for frame in sound)
    assert f"breaks off after frame {frames[-1].number}" in recording.problems[-1]


@pytest.mark.parametrize("name", ["sample_h264.ts", "sample_h265.ts"])
def test_half_a_frame_at_the_end_of_whole_transport_packets_is_noticed(data, tmp_path, name):
    source = data / "footage" / "containers" / name
    with av.open(source) as container:
        packet = max(list(container.demux(video=0))[1:], key=lambda packet: packet.size)
        end = packet.pos + packet.size // 2 // 188 * 188
    (tmp_path / name).write_bytes(source.read_bytes()[:end])
    recording = open_recording(tmp_path / name)
    assert any(frame.picture is None for frame in list(recording))
    assert "damaged" in recording.problems[0]


@pytest.mark.parametrize("codec", ["mpeg2video", "libx264", "libx265"])
def test_no_frame_built_on_a_lost_transport_packet_passes_as_sound(tmp_path, codec):
    path = record(tmp_path / "a.ts", codec)
    contents, whole = path.read_bytes(), [frame.picture for frame in open_recording(path)]
    for start in range(len(contents) // 3 // 188 * 188, len(contents) * 2 // 3, 188 * 3):
        path.write_bytes(contents[:start] + contents[start + 188 :])
        for frame in open_recording(path):
            assert frame.picture is None or np.array_equal(frame.picture, whole[round(25 * frame.time_s)])


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_the_picture_is_turned_as_a_player_shows_it(tmp_path, quarter_turns):
    upright = next(iter(open_recording(record(tmp_path / "a.mp4", "libx264")))).picture
    turned = open_recording(record(tmp_path / "b.mp4", "libx264", rotation=90 * quarter_turns))
    np.testing.assert_array_equal(next(iter(turned)).picture, np.rot90(upright, quarter_turns))


def test_wide_pixels_are_made_square(tmp_path):
    recording = open_recording(record(tmp_path / "a.mp4", "libx264", aspect=Fraction(2)))
    assert next(iter(recording)).picture.shape == (recording.height, recording.width, 3) == (48, 160, 3)


def test_a_variable_rate_keeps_its_own_times(tmp_path):
    times_s = [0, 0.005, 0.04, 1.5, 1.54]
    with write_video(tmp_path / "a.mp4", 80, 48, 25) as write:
        for picture, time_s in zip(NOISE, times_s, strict=False):
            write(picture, time_s)
    recording = open_recording(tmp_path / "a.mp4")
    assert [frame.time_s for frame in recording] == pytest.approx(times_s, abs=1e-4)
    assert recording.problems == []


@pytest.mark.parametrize(
    ("name", "count", "size"),
    [
        ("100_0306.AVI", 41, (320, 240)),
        ("Sony ILCE-7M3 (A7M3).mts", 13, (1920, 1080)),
        ("video02.avi", 748, (320, 240)),
        ("bt601-525_480_interlaced_bff.mkv", 300, (853, 480)),
        ("sample_h264.ts", 30, (854, 480)),
        ("sample_h265.ts", 30, (854, 480)),
        ("cursed-vfr.mp4", 63, (3026, 1386)),
        ("sar_2x1.mp4", 150, (1280, 360)),
        ("video_0.mov", 3, (568, 320)),
        ("video_90.mov", 3, (320, 568)),
    ],
)
def test_real_containers_give_every_frame_with_rising_times(data, name, count, size):
    path = data / "footage" / "containers" / name
    recording = open_recording(path)
    assert (recording.width, recording.height) == size
    with Decoder(path, None) as decoder:
        sound, times_s = zip(*((sound, time_s) for (_, sound), time_s in decoder.timed_frames()), strict=True)
    assert (sum(sound), times_s[0], decoder.problems) == (count, 0, [])
    assert np.diff(times_s).min() > 0.005


@given(st.lists(st.integers(0, 3), min_size=1, max_size=40), st.randoms())
def test_shuffled_and_repeated_timestamps_come_out_rising(steps, random):
    times = np.cumsum(steps).tolist()
    parts = [times[start : start + 4] for start in range(0, len(times), 4)]
    shuffled = [time for part in parts for time in random.sample(part, len(part))]
    frames, risen = zip(*rising(enumerate(shuffled), 1.0), strict=True)
    assert frames == tuple(range(len(times)))
    assert risen[0] == 0 and (np.diff(risen) > 0).all()
    if all(steps):
        assert list(risen) == [time - times[0] for time in times]


@pytest.mark.parametrize(
    "contents",
    [b"", b"time_s,strip_present\n0,1\n" * 50, b"\0\0\0\x18ftypmp42" + bytes(99)],
    ids=["empty", "text", "no index"],
)
def test_a_file_that_is_no_video_is_refused(tmp_path, contents):
    (tmp_path / "a.mp4").write_bytes(contents)
    with pytest.raises(InputError, match="not a video"):
        open_recording(tmp_path / "a.mp4")


def test_a_bad_still_keeps_its_place_in_the_folder(tmp_path):
    for number in 8, 9, 11:
        write_image(tmp_path / f"frame_{number}.png", NOISE[number, : 48 if number < 11 else 20])
    (tmp_path / "frame_10.png").write_bytes(b"half")
    recording = open_recording(tmp_path, fps=2)
    assert [(frame.time_s, frame.picture is None) for frame in recording] == [
        (0, 0),
        (0.5, 0),
        (1, 1),
        (1.5, 1),
    ]
    assert "frame_10" in recording.problems[0] and "80x20" in recording.problems[1]
    assert {frame.time_s for frame in open_recording(tmp_path)} == {None}
