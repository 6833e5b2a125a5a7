"""Scripts that bring their own harness: a checkout's `.git/run`, and the exports' evaluation."""

import base64
import io
import json
import shlex
from dataclasses import asdict
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from ..harness import standalone
from ..harness.standalone import ORDER, Order
from ..runners.sandbox import packed_harness
from ..text import templates


def render(template: str, **values: object) -> str:
    environment = templates(__package__)
    return environment.get_template(f"{template}.j2").render(
        values, image=standalone, quote=shlex.quote
    )


def program(module: str, order: Order) -> str:
    """Python that unpacks the harness with `order`, and calls the `main` of one of its modules."""
    packed = io.BytesIO(base64.b64decode(packed_harness()))
    with ZipFile(packed, "a") as archive:
        archive.writestr(ZipInfo(ORDER), json.dumps(asdict(order)), ZIP_DEFLATED)
    payload = base64.encodebytes(packed.getvalue()).decode()
    return render("program.py", module=module, payload=payload)
