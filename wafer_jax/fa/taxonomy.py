"""The methods, their families, and the words that a lab uses for them."""

import re
import tomllib
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from rapidfuzz import process
from rapidfuzz.distance import OSA

from wafer_jax.errors import InputError
from wafer_jax.files.file import blaming
from wafer_jax.files.text import read_text, require_utf8
from wafer_jax.files.unpack import open_file

DEFAULT = Path(__file__).with_name("taxonomy.toml")
FEWEST_IMAGES = 5
"""A method with fewer merges into its family."""

_MOST_WORDS = 8  # in a keyword
_TYPED_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_WHOLE, _AMONG_WORDS, _MISSPELT_AMONG_WORDS, _NOTHING = range(4)


class _Match(NamedTuple):
    weakness: int
    methods: frozenset[str]


def _words(text: str) -> tuple[str, ...]:
    letters = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    return tuple(re.findall(r"[^\W\d_]+|\d+", letters))


def _checked(method: str, entry: Any) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise InputError(f"{method} must be a table, as in [{method}]")
    entry = {"name": method, "family": None, "keywords": [], **{key.casefold(): value for key, value in entry.items()}}
    if unknown := entry.keys() - {"name", "family", "keywords"}:
        raise InputError(f"[{method}] has {', '.join(sorted(unknown))}, where name, family and keywords may stand")
    if not isinstance(entry["keywords"], list) or not all(
        isinstance(text, str) for text in (entry["name"], entry["family"] or "", *entry["keywords"])
    ):
        raise InputError(f"in [{method}], name and family must be text, and keywords a list of texts")
    return entry


class Taxonomy:
    """Resolves free text to a method's id.

    >>> Taxonomy.load().resolve("Röntgen, 2. Versuch")
    'xray'
    """

    def __init__(self, entries: dict[str, Any]) -> None:
        if not entries:
            raise InputError("has no method: give each a table, as in [sem]")
        self.entries = {method: _checked(method, entry) for method, entry in entries.items()}
        self._keywords: dict[str, str] = {}
        for method, entry in self.entries.items():
            self.lineage(method)
            for keyword in filter(_words, (method, entry["name"], *entry["keywords"])):
                for spelling in (keyword, keyword.casefold().translate(_TYPED_UMLAUTS)):
                    if (owner := self._keywords.setdefault("".join(_words(spelling)), method)) != method:
                        raise InputError(f"{keyword!r} stands for both {owner} and {method}")
        self._match, self._near = lru_cache(1 << 16)(self._find), lru_cache(1 << 16)(self._misspelt)

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        """A TOML file's taxonomy; by default the paper's methods."""
        for file in open_file(path or DEFAULT):
            with blaming(file.name):
                require_utf8(file)
                try:
                    return cls(tomllib.loads(read_text(file)))
                except tomllib.TOMLDecodeError as error:
                    raise InputError(f"is not TOML: {error}") from None
        raise InputError(f"{path}: holds no taxonomy")

    def lineage(self, method: str) -> list[str]:
        """The method, its family, and so on upwards."""
        line = [method]
        while family := self.entries.get(line[-1], {}).get("family"):
            if family in line or family not in self.entries:
                raise InputError(f"the family of {line[-1]}, {family}, has no table of its own or lies below it")
            line.append(family)
        return line

    def related(self, one: str, other: str) -> bool:
        """Whether they are the same, or one is a family of the other."""
        return one in self.lineage(other) or other in self.lineage(one)

    def members(self, family: str) -> list[str]:
        """It, and all below it."""
        return [method for method in self.entries if family in self.lineage(method)]

    def _misspelt(self, text: str) -> set[str]:
        """Short words are never corrected: SEM, TEM and SAM are each a letter apart."""
        slips = (len(text) >= 6) + (len(text) >= 10)
        near = process.extract(text, [*self._keywords], scorer=OSA.distance, score_cutoff=slips, limit=None)
        # A slip in an abbreviation may as well be another abbreviation, as in `SAM EDX`.
        return {
            self._keywords[word] for word, off, _ in near if off == near[0][1] and len(word) >= 7 and word[0] == text[0]
        }

    def _find(self, words: tuple[str, ...]) -> _Match:
        spans = {
            (start, end): "".join(words[start:end])
            for start in range(len(words))
            for end in range(start + 1, min(len(words), start + _MOST_WORDS) + 1)
        }
        found = {span: {self._keywords[text]} for span, text in spans.items() if text in self._keywords}
        exact = {place for start, end in found for place in range(start, end)}
        for (start, end), text in spans.items():
            if len(text) >= 6 and text.isalpha() and not exact >= {*range(start, end)} and (near := self._near(text)):
                found[start, end] = near
        longest = [(a, b) for a, b in found if not any(c <= a and b <= d and d - c > b - a for c, d in found)]
        covered = {place for start, end in longest for place in range(start, end)}
        weakness = _NOTHING if not found else _AMONG_WORDS if exact else _MISSPELT_AMONG_WORDS
        if found and all(place in covered or word.isdigit() for place, word in enumerate(words)):
            weakness = _WHOLE
        return _Match(weakness, frozenset(method for span in longest for method in found[span]))

    def _narrowest(self, methods: Collection[str]) -> str | None:
        return next((method for method in methods if {*self.lineage(method)} >= {*methods}), None)

    def resolve(self, label: str) -> str | None:
        """The one method that a label names. None if it names none, or several."""
        return self._narrowest(self._match(_words(label)[:64]).methods)

    def resolve_path(self, parts: Sequence[str]) -> str | None:
        """The method that a path names. A folder `SEM` outweighs a file `after_fib_cut`; equals must agree."""
        matches = [self._match(_words(part)) for part in parts]
        least = min([_AMONG_WORDS, *(match.weakness for match in matches)])
        return self._narrowest({method for match in matches if match.weakness == least for method in match.methods})

    def hint(self, label: str) -> str:
        """Why a label does not resolve, with the methods that it may mean."""
        words = _words(label)[:64]
        if len(named := self._match(words).methods) > 1:
            return f"names {' and '.join(sorted(named))}"
        scorer = OSA.normalized_similarity
        near = process.extract("".join(words), [*self._keywords], scorer=scorer, score_cutoff=0.6, limit=6)
        methods = dict.fromkeys(self._keywords[word] for word, _, _ in near)
        return f"perhaps {' or '.join(methods)}" if methods else "like no method in the taxonomy"
