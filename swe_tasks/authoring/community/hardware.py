"""Read which device a community task needs, from what its documents say of hardware."""

import re
import unicodedata
from dataclasses import dataclass

from swe_tasks.task.folder import MANIFEST
from swe_tasks.task.manifest import Device

from .documents import Documents

_HARDWARE_KEY = r"resources?( scope)?|hardware|device( scope)?|资源需求|执行后端|设备范围|硬件.*"
_DEVICE_WORDS: dict[Device, str] = {"cpu": "cpu", "cuda": "gpu|cuda|显卡", "xpu": "xpu"}
_OTHER_SYSTEM = re.compile(r"\W*(windows|macos)", re.IGNORECASE)
_YES = re.compile(r"\W*(yes|是)", re.IGNORECASE)
_EITHER = re.compile(r"/|\bor\b|或")
# A clause that names a device only to say that it isn't needed.
_NOT_NEEDED = re.compile(r"\b(no|not|without|optional)\b|无需|不需|不是|不作为|暂不|可选", re.ASCII)
_IN_DOUBT = re.compile(
    r"cpu|n['\u2019]t|\b(no|un|never|if|may|can)|free|0 *x? *gpu|[无不非否没未免可]", re.ASCII
)
# There are too many ways to say "no GPU" to list, so text in doubt may have only these words.
_PLAIN = re.compile(
    rf"(?:{'|'.join(_DEVICE_WORDS.values())}|[a-z][1-9]\d+|[1-9]x?|and|an?|or|only|one|single|multi"
    r"|nvidia|is|require[sd]|needs|needed|verified with|需要|单卡|多卡|[和或张\s`*_+&/.-])*+"
)


@dataclass(frozen=True)
class _Reading:
    """What one statement says of the hardware."""

    devices: set[Device]  # any one of them will do
    is_plain: bool  # it has no negation or condition that we may have misread


def read_device(documents: Documents) -> Device:
    """The one device that suits every statement. If that is unclear, the CPU, with a note."""
    statements = documents.values(_HARDWARE_KEY)
    if any(_OTHER_SYSTEM.match(statement) for statement in statements):
        documents.note("other-system", "It asks for another system than Linux, where tests run.")
    readings = [_read_statement(statement) for statement in statements]
    for answer in documents.values("gpu required"):
        answered: Device = "cuda" if _YES.match(answer) else "cpu"
        readings.append(_Reading({answered}, is_plain=True))
    if not readings:
        return "cpu"
    device = _agreed_device(readings)
    if device:
        return device
    quoted = "; ".join(dict.fromkeys(statements))
    message = f'The hardware is unclear ({quoted}). Set `device` in {MANIFEST}, if not "cpu".'
    documents.note("unknown-device", message)
    return "cpu"


def _agreed_device(readings: list[_Reading]) -> Device | None:
    """The only device that all readings allow. An accelerator must be asked for plainly."""
    choices = [reading.devices for reading in readings if reading.devices]
    if not choices:
        return None
    shared = set.intersection(*choices)
    if len(shared) != 1:
        return None
    [device] = shared
    if device == "cpu" or _Reading({device}, is_plain=True) in readings:
        return device
    return None


def _read_statement(statement: str) -> _Reading:
    """The devices that a statement allows.

    "CPU + GPU" needs the GPU. "cpu / cuda" takes either, and so may any prose that names both.
    """
    denials = []
    demands = []
    for clause in re.split(r"[;,()。]", unicodedata.normalize("NFKC", statement).lower()):
        if _NOT_NEEDED.search(clause) and _named_devices(clause):
            denials.append(clause)
        else:
            demands.append(clause)
    demanded = " ".join(demands)
    denied_accelerators = _named_devices(" ".join(denials)) - {"cpu"}
    devices = _named_devices(demanded) - denied_accelerators
    accelerators = devices - {"cpu"}
    is_plain = bool(_PLAIN.fullmatch(demanded)) or not _IN_DOUBT.search(demanded)
    if accelerators and is_plain and not _EITHER.search(demanded):
        return _Reading(accelerators, is_plain)
    return _Reading(devices, is_plain)


def _named_devices(text: str) -> set[Device]:
    return {device for device, words in _DEVICE_WORDS.items() if re.search(words, text)}
