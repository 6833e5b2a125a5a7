import pytest

from swe_tasks.authoring.paddle_probe.catalogue import read_catalogue, select
from swe_tasks.errors import UsageError

ENTRY = """\
[[probe]]
operators = ["acos:arccos", "sin"]
call = "paddle.OP(x)[index]"
numpy = "np.OP(x)[index]"
inputs = { x = "[a, b, 5]", index = "int64[a]" }
"""


@pytest.fixture
def read(tmp_path):
    def run(text, encoding="utf-8"):
        (tmp_path / "mine.toml").write_bytes(text.encode(encoding))
        return read_catalogue(tmp_path / "mine.toml")

    return run


def test_the_bundled_catalogue_is_wide_and_its_ids_are_unique():
    probes = read_catalogue()
    ids = [call.id for probe in probes for call in probe.empty]
    assert len({probe.ordinary.operator for probe in probes}) >= 200
    assert len(ids) == len(set(ids))


def test_each_size_is_emptied_in_turn_in_all_inputs(read):
    acos, sin = read(ENTRY)
    assert (acos.ordinary.code, acos.ordinary.numpy) == (
        "paddle.acos(x)[index]",
        "np.arccos(x)[index]",
    )
    assert [call.shapes for call in (sin.ordinary, *sin.empty)] == [
        "x: float32[2, 3, 5], index: int64[2]",
        "x: float32[0, 3, 5], index: int64[0]",
        "x: float32[2, 0, 5], index: int64[2]",
    ]


def test_torch_is_given_the_call_itself_unless_the_entry_says_otherwise(read):
    acos, sin = read(ENTRY.replace('"sin"', '"sin::special.sine"'))
    assert acos.ordinary.torch == "torch.acos(x)[index]"
    assert (sin.ordinary.numpy, sin.ordinary.torch) == (
        "np.sin(x)[index]",
        "torch.special.sine(x)[index]",
    )
    assert read(ENTRY + 'torch = "x.OP()"')[0].ordinary.torch == "x.acos()"
    assert read(ENTRY + 'torch = ""')[0].ordinary.torch == ""


def test_a_route_extends_the_id_of_the_dynamic_call():
    (lerp,) = select(read_catalogue(), ["lerp"])
    assert lerp.empty[0].id == "lerp-f7927a"
    assert lerp.on("in-place")[0].empty[0].id == "lerp-f7927a-in-place"


def test_the_ordinary_call_has_the_same_axes_unknown_as_its_twin(read):
    probes = read(ENTRY)[0].on("static-unknown")
    assert [probe.ordinary.unknown for probe in probes] == [((0,), (0,)), ((1,), ())]
    assert probes[0].ordinary.id != probes[1].ordinary.id


def test_a_file_as_people_save_it_gives_the_same_calls(read):
    saved = ENTRY.replace("int64[a]", " Int64[ A ]").replace("\n", "\r\n\r\n")
    assert read(saved + ENTRY, "utf-8-sig") == read(ENTRY)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("[[probe]]", "[[probe]", "not valid TOML"),
        ("numpy =", "nunpy =", "number 1 `nunpy`"),
        ("paddle.OP(x)", "paddle.OP(x", "not a Python expression"),
        ("numpy =", 'torch = "("\nnumpy =', "not a Python expression"),
        ("int64[a]", "int63[a]", "The types are"),
        ("int64[a]", "int64[n]", "a size is"),
        ("[a, b, 5]", "definite[a, b]", "square"),
        ("[a, b, 5]", "[a, 1000]", "Make it smaller"),
        ('[a, b, 5]", index = "int64[a]', "[2]", "no input has a size to empty"),
        ("index =", "np =", "can't be named"),
        ('"sin"', '"../sin"', "`operators` number 2"),
    ],
)
def test_a_mistake_is_named_with_its_file(read, old, new, said):
    with pytest.raises(UsageError, match=r"mine\.toml") as caught:
        read(ENTRY.replace(old, new))
    assert said in str(caught.value)


def test_operators_are_selected_as_people_spell_them(read):
    probes = read(ENTRY)
    assert select(probes, ["paddle.Sin"]) == probes[1:]
    assert select(probes, []) == probes
    with pytest.raises(UsageError, match="Did you mean acos"):
        select(probes, ["acoss"])
