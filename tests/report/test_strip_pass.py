from millsight.core.geometry import Box
from millsight.report.page import Facts, Illustration, Table
from millsight.report.strip_pass import PassReport
from millsight.strip.results import Measurement, Status
from millsight.strip.settings import StripSettings

SETTINGS = StripSettings(mm_per_px=2, strip_side="top", operator_side="top", edge_roi=Box(0, 0, 40, 20))


def blocks_of(story, times_s):
    report = PassReport(SETTINGS)
    for time_s, told in zip(times_s, story, strict=True):
        seen = Measurement(time_s, told) if isinstance(told, Status) else Measurement(time_s, Status.OK, told)
        report.add(None, seen)
    return lambda kind: [block for block in report.blocks() if isinstance(block, kind)]


def test_time_is_counted_by_pass_by_limit_and_by_why_the_gauge_was_blind():
    hidden, empty = Status.OBSCURED, Status.NO_STRIP
    story = [empty, Status.CENTERING, 10, 40, hidden, hidden, -70, hidden, empty, 8, Status.DESCALING]
    blocks = blocks_of(story, [n / 2 for n in range(len(story))])
    passes, blind = blocks(Table)
    assert passes.rows == [
        (1, "0.50 s", "3.50 s", "1.50 s", "1.50 s", "-6.7 mm", "-70.0 mm", "1.00 s", "0.50 s"),
        (2, "4.50 s", "1.00 s", "0.50 s", "0.50 s", "+8.0 mm", "+8.0 mm", "0.00 s", "0.00 s"),
    ]
    assert [row[1:] for row in blind.rows] == [
        ("descaling", "0.50 s", 1, "0.50 s"),
        ("obscured", "1.50 s", 2, "1.00 s"),
    ]
    assert "towards the drive side" in blocks(Illustration)[0].caption


def test_a_pause_in_the_recording_does_not_count_as_measured():
    (facts,) = blocks_of([1] * 6, [0, 1, 2, 63, 64, 65])(Facts)
    assert (facts.values["Measured"], facts.values["Not recorded"]) == ("6.00 s", "60.00 s")
