import pytest

from wafer_jax.wafer.formats import read_wafers


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file whose name says nothing of its format."""

    def read_content(content, name="file", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_wafers(tmp_path / name, **options)

    return read_content


@pytest.fixture
def cells(read):
    """The cells, as lists, of a file's only wafer, which must be whole."""

    def only_cells(content, **options):
        (wafer,) = read(content, **options)
        assert wafer.problem is None
        return wafer.cells.tolist()

    return only_cells
