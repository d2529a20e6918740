"""Skills: what their front matter says, and which of them suits a section."""

import re
from collections.abc import Iterable, Sequence

import yaml

from eventstore import Frozen
from landing.authoring.generate.rules.answers import Intent, Section

_PLAINEST = "minimal"
_ID = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")


class Skill(Frozen):
    id: str
    description: str
    sections: tuple[str, ...]
    """The types of section that it is for. With none, it is for all."""
    keywords: tuple[str, ...]

    @property
    def candidate(self) -> dict[str, str]:
        return {"id": self.id, "description": self.description}


def read_skill(folder: str, lines: Iterable[str]) -> Skill:
    """Take the lines of a SKILL.md up to its body. Raises ValueError."""
    if not _ID.fullmatch(folder) or len(folder) > 64:
        raise ValueError("its folder's name must be of a-z, 0-9 and single hyphens")
    try:
        front = yaml.load(_front_matter(lines), yaml.BaseLoader)  # Every value stays text.
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"its front matter is not YAML: {error}") from None
    if not isinstance(front, dict) or front.get("name") != folder:
        raise ValueError(f"its `name` must be that of its folder, {folder}")
    description, metadata = front.get("description"), front.get("metadata") or {}
    if not isinstance(description, str) or not 0 < len(description.strip()) <= 1024:
        raise ValueError("it needs a `description` of at most 1024 characters")
    if not isinstance(metadata, dict):
        raise ValueError("its `metadata` must be a mapping")
    sections, keywords = (_terms(metadata.get(key, "")) for key in ("sections", "keywords"))
    for_some = () if {"*", "all", "any"} & set(sections) else sections
    return Skill(id=folder, description=description.strip(), sections=for_some, keywords=keywords)


def body_of(text: str) -> str:
    _front_matter(lines := iter(text.splitlines(keepends=True)))
    return "".join(lines).strip()


def candidates(skills: Iterable[Skill], section: Section) -> list[Skill]:
    kind = _words(section.type)
    return [skill for skill in skills if not skill.sections or kind in map(_words, skill.sections)]


def by_keywords(skills: Sequence[Skill], section: Section, intent: Intent, brief: str) -> Skill:
    """The look that was asked for counts most. In a tie, a skill for just such sections wins."""
    texts = (
        (3, _words(" ".join(intent.keywords))),
        (2, _words(f"{section.type} {section.purpose}")),
        (1, _words(f"{intent.summary} {brief}")),
    )

    def rank(skill: Skill) -> tuple[int, bool, bool]:
        terms = {_words(term) for term in (skill.id, *skill.keywords)}
        score = sum(weight for weight, text in texts for term in terms if term in text)
        return score, bool(skill.sections), skill.id == _PLAINEST

    return max(skills, key=rank)


def _front_matter(lines: Iterable[str]) -> str:
    rest, found = iter(lines), list[str]()
    if next(rest, "").rstrip() == "---":
        for line in rest:
            if line.rstrip() == "---":
                return "".join(found)
            found.append(line)
    raise ValueError("it must start with front matter between two lines of ---")


def _terms(value: object) -> tuple[str, ...]:
    """The format has only strings, so a list is spelled with commas or spaces."""
    if not isinstance(value, list):
        value = str(value).split("," if "," in str(value) else None)
    return tuple(term for each in value if (term := str(each).strip().lower()))


def _words(text: str) -> str:
    """With a space at each end, so that `in` finds only whole words."""
    return " {} ".format(" ".join(re.findall(r"[^\W_]+", text.casefold())))
