"""Which bins pass: one rule for every format."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations

from wafer_jax.errors import InputError
from wafer_jax.wafer.formats.remarks import listed
from wafer_jax.wafer.map import FAIL, NO_DIE, PASS

_UNTESTED = re.compile(
    r"(edge|ref|reference|null|invalid|ugly|skip|skipped|dummy|mirror|mark|marker|alignment"
    r"|edge exclusion|excluded)( ?(die|dice|device|chip|bin)s?)?"
    r"|.*\b(untested|unprobed|not (tested|probed)|no (die|test)|pcm|reference (die|device))\b.*"
)
_FAILED = re.compile(r"f|.*\b(fail\w*|reject\w*|bad|ng|no ?go|nok|scrap|not (good|ok|pass\w*))\b.*")
_PASSED = re.compile(
    r"p|go|(pass|passed|good)(( ?\d| (die|dice|device|chip|bin|grade|unit|part)).*| \w)?|(.* )?(ok|pass)"
)


def bin_code(text: str) -> str:
    """One spelling for a bin: `01` is `1`, and `0a` is `A`. A lone letter keeps its case."""
    text = text.strip()
    if len(text) < 2:
        return text
    return re.sub(r"^0+(?=\w)|(?<=\d)[.,]0+$", "", text).upper()


def cut_codes(text: str, digits: int) -> list[str]:
    """Bins that are written one after another, each of so many characters."""
    return list(text) if digits == 1 else [text[start : start + digits] for start in range(0, len(text), digits)]


def quality(words: str) -> int | None:
    """PASS, FAIL or NO_DIE, if that is what a verdict or a bin's description says."""
    words = re.sub(r"[\W_]+", " ", words[:200]).strip().lower()
    meanings = ((NO_DIE, _UNTESTED), (FAIL, _FAILED), (PASS, _PASSED))
    return next((meaning for meaning, pattern in meanings if pattern.fullmatch(words)), None)


def passing_bins(
    counts: Counter[str],
    stated: Mapping[str, int],
    asked: frozenset[str],
    totals: Sequence[tuple[Counter[str], int]] = (),
) -> tuple[set[str], str | None]:
    """The bins of one file that pass, and what was assumed to say so.

    Args:
        counts: How many dies are in each bin.
        stated: PASS or FAIL for the bins of which the file says so.
        asked: The user's pass bins, which decide wherever one of them occurs.
        totals: For each wafer whose passes the file counts, its bins and that count.
    """
    said = {code for code, verdict in stated.items() if verdict == PASS}
    unsaid = Counter({code: count for code, count in counts.items() if code not in stated})
    if chosen := asked & counts.keys():
        differs = said and said & counts.keys() != chosen
        return set(chosen), f"pass bins are as asked; the file's own are {listed(said)}" if differs else None
    likeliest = max(counts, key=lambda code: (counts[code], code == "1"), default=None)
    # Some writers always name the same pass bin, whichever they use.
    if not unsaid or (said and (said & counts.keys() or likeliest not in {"0", "1"} & unsaid.keys())):
        unlisted = unsaid and FAIL in stated.values()
        return said, f"bins not marked as pass or fail count as fails: {listed(unsaid)}" if unlisted else None
    if said:
        doubt = f"names {listed(said)} as passing, but no die is in it"
    elif totals:
        if matched := bins_totalling(unsaid, totals, including=likeliest):
            return matched, None
        doubt = f"counts {totals[0][1]} passes, which singles out no bins"
    elif asked:
        doubt = f"has no die in the pass bins {listed(asked)}"
    elif likeliest == "1" and "1" in unsaid and "0" not in unsaid:
        return {"1"}, "bin 1 is taken to pass, since the file does not say"
    else:
        doubt = "does not say which bins pass"
    tally = ", ".join(f"{code[:20]} ({count})" for code, count in counts.most_common(12))
    raise InputError(f"{doubt}; give --pass-bins. Its bins, with their dies: {tally}")


def bins_totalling(
    codes: Counter[str], totals: Sequence[tuple[Counter[str], int]], including: str | None = None
) -> set[str] | None:
    """The fewest bins whose dies add up to each total, if only one choice does.

    Many sums can be made of several bins by chance, so several must include `including`, if given.
    """
    for size in (1, 2, 3, 4):
        candidates = list(codes) if size == 1 else [code for code, _ in codes.most_common(12)]
        fitting = [
            set(group)
            for group in combinations(candidates, size)
            if (size == 1 or including is None or including in group)
            and all(sum(counts[code] for code in group) == total for counts, total in totals)
        ]
        if fitting:
            return fitting[0] if len(fitting) == 1 else None
    return None
