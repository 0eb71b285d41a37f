import itertools
from contextlib import closing

import pytest

from millsight.core.ahead import ahead


def test_items_come_in_order_and_an_error_in_its_turn():
    taken = []
    with pytest.raises(ZeroDivisionError):
        for item in ahead((6 // n for n in (6, 3, 2, 0)), 8):
            taken.append(item)
    assert taken == [1, 2, 3]


def test_an_endless_source_is_read_only_a_little_ahead():
    numbers = itertools.count()
    with closing(ahead(numbers, 3)) as items:
        assert list(itertools.islice(items, 5)) == [0, 1, 2, 3, 4]
    assert next(numbers) <= 5 + 3
