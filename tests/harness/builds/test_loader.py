import pkgutil

from swe_tasks.harness import builds
from swe_tasks.harness.builds.loader import MODULES


def test_each_module_is_a_registered_build():
    names = {module.name for module in pkgutil.iter_modules(builds.__path__)}
    registered = {name for name, module in MODULES.items() if callable(module.create)}
    assert names - {"loader", "protocol"} == registered
