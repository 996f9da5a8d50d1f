"""Self-contained HTML pages. Every value is escaped."""

import base64
from collections.abc import Sequence
from typing import Any

import jinja2

_MOST_FAILURES = 20


def data_uri(content: bytes, media_type: str) -> str:
    """A picture that lives inside the page."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def percent(share: float | None, digits: int = 1) -> str:
    """A share for people to read; a dash for none."""
    return "-" if share is None else f"{share:.{digits}%}"


def failure_notices(failures: Sequence[str]) -> list[str]:
    """What could not be used, for the top of a page."""
    notices = [f"Not used: {failure}" for failure in failures[:_MOST_FAILURES]]
    if len(failures) > _MOST_FAILURES:
        notices.append(f"{len(failures) - _MOST_FAILURES:,} more could not be used; the command named each.")
    return notices


def render_page(template: str, **values: Any) -> str:
    """Fill one of `templates/`, which all extend `page.html`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("wafer_jax.evaluation"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = percent
    return environment.get_template(template).render(values)
