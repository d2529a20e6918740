import pytest

from landing.policy.tables import InvalidPolicyError, parse_policy

CLEAN = '[paths]\nhot = ["技能/**"]\n\n[[check]]\nname = "tests"\nrunner = "pytest"\ncwd = "api"\n'
CHECK = '[[check]]\nname = "a"\n'


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace(" = ", "\t=   ").replace('"api"', '"./api/"').encode(),
    ],
)
def test_a_policy_means_the_same_however_it_was_saved(saved):
    assert parse_policy(saved) == parse_policy(CLEAN.encode())


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[pahts]", "`pahts` is not a known key. Did you mean `paths`?"),
        (
            f'{CHECK}run = "x"\ntimout = 3',
            "`check[1].timout` is not a known key. Did you mean `timeout`?",
        ),
        ('[deploy]\nready = { htp = "x" }', "Did you mean `http`?"),
        ("[queue]\nzzz = 1", "Known keys: batch, slots."),
        ('[paths]\nhot = "skills/**"', "`paths.hot` must be a list."),
        ("[paths]\nhot = ['skills\\x']", "backslash"),
        ("[queue]\nbatch = 0", "`queue.batch`"),
        ('[[check]]\nrun = "x"', "`check[1].name` is missing."),
        (CHECK, "needs `run`, `runner` or `judge`"),
        (f'{CHECK}runner = "nose"', "'pytest', 'vitest' or 'jest'"),
        (f'{CHECK}run = "lint {{file}}"', "never passes through sh"),
        (f'{CHECK}run = ["lint", "--on={{file}}"]', "whole item"),
        (f'{CHECK}run = "x"\ncwd = "../elsewhere"', "inside the repository"),
        (f'{CHECK}run = "x"\ntiers = [4]', "`check[1].tiers[1]`"),
        (f'{CHECK}run = "x"\n' * 2, "two checks are named 'a'"),
        (f'{CHECK}run = "x"\nneeds = ["b"]', "needs 'b', which is no check"),
        (f'{CHECK}run = "x"\nneeds = ["a"]', "need each other"),
        ("[paths", "line 1"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="nested"),
        pytest.param("#" * 2**21, "larger than 1 MiB", id="huge"),
    ],
)
def test_a_mistake_is_named(text, said):
    with pytest.raises(InvalidPolicyError) as raised:
        parse_policy(f"{text}\n".encode())
    assert said in raised.value.message


def test_another_encoding_is_named():
    with pytest.raises(InvalidPolicyError, match="UTF-8"):
        parse_policy(CLEAN.encode("utf-16"))


def test_a_shell_variable_is_no_placeholder():
    script = 'for file in *; do lint "${file}"; done'
    assert not parse_policy(f"{CHECK}run = '{script}'".encode()).checks[0].per_file
