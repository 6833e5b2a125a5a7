import pytest

from swe_tasks.authoring.paddle_probe.routes import Spelling, spell


@pytest.mark.parametrize(
    ("code", "route", "spelling"),
    [
        ("paddle.f(x, y)", "static", Spelling("paddle.f(x, y)")),
        ("paddle.f(x, y, axis=1)[0]", "method", Spelling("x.f(y, axis=1)[0]", "Tensor.f")),
        ("paddle.linalg.f(y, x)", "method", Spelling("y.f(x)", "Tensor.f")),
        ("paddle.g(paddle.f(x))", "method", Spelling("paddle.g(x.f())", "Tensor.f")),
        ("paddle.f(x, 2)", "in-place", Spelling("x.clone().f_(2)", "Tensor.f_")),
        ("F.f(x)", "in-place", Spelling("F.f_(x.clone())", "nn.functional.f_")),
        ("paddle.f([x, y])", "method", None),
        ("paddle.f('ij', x)", "method", None),
        ("x[y]", "in-place", None),
    ],
)
def test_spellings(code, route, spelling):
    assert spell(code, "f", ["x", "y"], route) == spelling
