"""Where work can run."""

from typing import NamedTuple

from bellmix import _capi


class Device(NamedTuple):
    """One line of `bellmix devices`.

    Attributes
    ----------
    name : str
        What `device=` takes, such as "cpu" or "cuda:0".
    available : bool
    description : str
        What it is or, if it is not available, why.
    """

    name: str
    available: bool
    description: str


def devices() -> list[Device]:
    """List the CPU, then every GPU. A back end that has none to offer gets an entry that says why.

    Examples
    --------
    >>> import bellmix
    >>> [device.name for device in bellmix.devices() if device.available][0]
    'cpu'
    """
    return [_describe(index) for index in range(_capi.lib.bmx_device_count())]


def _describe(index: int) -> Device:
    _capi.lib.bmx_device_info(index, info := _capi.Device())
    return Device(info.name.decode(), info.available, info.description.decode(errors="replace"))
