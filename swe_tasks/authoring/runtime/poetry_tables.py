"""Poetry's tables, as requirements that pip would take. Poetry's own library reads each entry."""

from typing import Any

from poetry.core.factory import Factory

from swe_tasks.harness.contract.backend import table_at, texts


def poetry_groups(poetry: dict[str, Any]) -> dict[str, list[str]]:
    """The lines of each group and extra of `[tool.poetry]`. The main group's name is empty."""
    main = table_at(poetry, "dependencies")
    optional = {name for name in main if table_at(main, name).get("optional")}
    groups = {
        "": _lines({name: main[name] for name in main if name not in optional}),
        "dev": _lines(table_at(poetry, "dev-dependencies")),
    }
    for group in table_at(poetry, "group"):
        lines = _lines(table_at(poetry, "group", group, "dependencies"))
        groups[group] = groups.get(group, []) + lines
    for extra, names in table_at(poetry, "extras").items():
        lines = _lines({name: main[name] for name in texts(names) if name in main})
        groups[extra] = groups.get(extra, []) + lines
    return groups


def poetry_python(poetry: dict[str, Any]) -> str:
    """The Pythons that the project allows. Of alternatives such as `~2.7 || ^3.5`, the last."""
    wanted = table_at(poetry, "dependencies").get("python")
    if not isinstance(wanted, str):
        return ""
    line = Factory.create_dependency("python", wanted.rpartition("|")[2]).to_pep_508()
    return line.removeprefix("python").strip(" ()")


def _lines(table: dict[str, Any]) -> list[str]:
    """Python itself is left out, and so is what comes from a path or a URL."""
    lines = []
    for name, wanted in table.items():
        for choice in wanted if isinstance(wanted, list) else [wanted]:
            options = choice if isinstance(choice, dict) else {"version": choice}
            if name != "python" and options.keys().isdisjoint(("path", "file", "git", "url")):
                dependency = Factory.create_dependency(name, {"version": "*", **options})
                lines.append(dependency.to_pep_508(with_extras=False))
    return lines
