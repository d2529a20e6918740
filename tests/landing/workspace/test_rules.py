import pytest

from landing.workspace.rules import Capture, Layout, review


def stack(count):
    names = [f"c{number}" for number in range(count)]
    layouts = (Layout(base="b", captures=names[:number], commit="x") for number in range(count))
    return [
        Capture(commit=name, landing=1, on=on, restarts=False)
        for name, on in zip(names, layouts, strict=True)
    ]


@pytest.mark.parametrize(
    ("fates", "verdicts"),
    [
        ("waiting waiting", "keep keep"),
        ("landed failed", "keep drop"),
        ("failed waiting", "keep keep"),
        ("failed landed", "keep keep"),
        ("failed failed", "drop redo"),
        ("failed failed waiting", "drop redo redo"),
        ("failed barred", "drop drop"),
        ("barred waiting", "drop redo"),
        ("barred landed waiting", "drop keep redo"),
        ("waiting barred failed", "keep drop redo"),
    ],
)
def test_no_edit_is_dropped_for_the_fault_of_an_earlier_one(fates, verdicts):
    captures = stack(len(fates.split()))
    by_commit = dict(zip((each.commit for each in captures), fates.split(), strict=True))

    assert list(review(captures, by_commit)) == verdicts.split()
