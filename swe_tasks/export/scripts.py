"""Scripts that bring their own harness: a checkout's `.git/run`, and the exports' evaluation."""

import base64
import io
import json
import shlex
from dataclasses import asdict
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from swe_tasks.harness.contract import paths
from swe_tasks.harness.contract.bundle import BUNDLE_FILE, Bundle
from swe_tasks.harness.contract.exit_statuses import FAULT
from swe_tasks.runners.sandbox import packed_harness
from swe_tasks.text import templates


def render(template: str, **values: object) -> str:
    """Fill one of this package's templates. `image` gives it the paths in an exported image."""
    environment = templates(__package__)
    return environment.get_template(f"{template}.j2").render(values, image=paths, quote=shlex.quote)


def program(module: str, bundle: Bundle, fault_status: int = FAULT) -> str:
    """Python that unpacks the harness with `bundle`, and calls the `main` of a module in entry/.

    It exits with what `main` returns, or with `fault_status` after any exception.
    """
    packed = io.BytesIO(base64.b64decode(packed_harness()))
    with ZipFile(packed, "a") as archive:
        archive.writestr(ZipInfo(BUNDLE_FILE), json.dumps(asdict(bundle)), ZIP_DEFLATED)
    payload = base64.encodebytes(packed.getvalue()).decode()
    return render("program.py", module=module, payload=payload, fault_status=fault_status)
