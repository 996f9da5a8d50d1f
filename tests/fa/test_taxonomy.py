import pytest
from hypothesis import given
from hypothesis import strategies as st

from wafer_jax import InputError
from wafer_jax.fa.taxonomy import Taxonomy

TAXONOMY = Taxonomy.load()


@pytest.mark.parametrize(
    ("label", "method"),
    [
        ("REM-Bild 3", "sem"),
        ("s.e.m.", "sem"),
        ("scaning electron microscpe", "sem"),
        ("Scanning Transmission Electron Microscopy", "tem"),
        ("transmision electron microscopy", "tem"),
        ("C-SAM", "sam"),
        ("X Ray", "xray"),
        ("ROENTGEN", "xray"),
        ("Ro\u0308ntgen", "xray"),
        ("optcal image", "optical"),
        ("Thermografy", "thermography"),
        ("SEM/EDX", "edx"),
        ("electron microscopy", "electron-microscopy"),
        ("SIM", None),
        ("TAM", None),
        ("SME", None),
        ("SEM or TEM", None),
        ("SAM EDX", None),
        ("system assembly", None),
        ("", None),
    ],
)
def test_labels(label, method):
    assert TAXONOMY.resolve(label) == method


@given(
    st.sampled_from(
        [(method, word) for method, entry in TAXONOMY.entries.items() for word in [method, *entry["keywords"]]]
    )
)
def test_every_keyword_resolves_in_any_case_and_among_other_words(pair):
    method, word = pair
    assert {TAXONOMY.resolve(text) for text in (word.upper(), word.replace(" ", "_"), f"job 12: {word} (2)")} == {
        method
    }


def test_what_does_not_resolve_gets_suggestions():
    assert {"sem", "sam"} <= set(TAXONOMY.hint("SIM").split())
    assert TAXONOMY.hint("SEM or TEM") == "names sem and tem"


@pytest.mark.parametrize(
    ("path", "method"),
    [
        ("2024/job-17/SEM/die3", "sem"),
        ("Röntgen/job-17/top", "xray"),
        ("job-17/unit2_EMMI_50x", "emission"),
        ("SEM 2/after_fib_cut", "sem"),
        ("electron microscopy/TEM/1", "tem"),
        ("SEM/TEM/1", None),
        ("job/optimal_focus", None),
    ],
)
def test_paths(path, method):
    assert TAXONOMY.resolve_path(path.split("/")) == method


def test_a_labs_own_file_as_windows_saves_it(tmp_path):
    text = '[dye]\r\nKeywords = ["Färbung"]\r\nfamily = "wet"\r\n[wet]\r\n'
    (tmp_path / "own.toml").write_text(text, encoding="utf-8-sig", newline="")
    own = Taxonomy.load(tmp_path / "own.toml")
    assert (own.resolve("faerbung"), own.resolve("SEM"), own.members("wet")) == ("dye", None, ["dye", "wet"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[a", "not TOML"),
        ("# nothing", "no method"),
        ("a = 1", "must be a table"),
        ('[a]\nkeyword = ["x"]', "has keyword"),
        ('[a]\nkeywords = "x"', "a list of texts"),
        ('[a]\nfamily = "b"', "no table of its own"),
        ('[a]\nfamily = "b"\n[b]\nfamily = "a"', "lies below it"),
        ('[a]\nkeywords = ["B"]\n[b]', "both a and b"),
        ("[a]\nkeywords = ['Färbung']", "line 2 is not UTF-8"),
    ],
)
def test_a_faulty_taxonomy_is_refused(tmp_path, text, message):
    (tmp_path / "own.toml").write_text(text, "cp1252")
    with pytest.raises(InputError, match=f"own.toml: .*{message}"):
        Taxonomy.load(tmp_path / "own.toml")
