"""The package's ctypes structs against the headers, as a C compiler lays them out."""

import ctypes
import importlib
import re
import subprocess
from pathlib import Path

from bellmix._capi import Sized

INCLUDE = Path(__file__).resolve().parents[2] / "include"
C_NAMES = {"Batch": "bmx_function_batch", "Target": "bmx_pwl_target"}


def mirrors(base=ctypes.Structure):
    for struct in base.__subclasses__():
        module = struct.__module__
        if (
            module.startswith("bellmix.")
            and module != "bellmix._input.dlpack"
            and struct is not Sized
            and "_fields_" in vars(struct)
        ):
            yield struct
        yield from mirrors(struct)


def c_name(struct):
    name = struct.__name__.lstrip("_")
    return C_NAMES.get(name, "bmx" + re.sub("[A-Z]", r"_\g<0>", name).lower())


def test_every_struct_has_the_layout_of_its_header():
    importlib.import_module("bellmix.dask")  # which has structs of its own
    structs = list(mirrors())
    assert len(structs) > 20
    claims = []
    for struct in structs:
        name = c_name(struct)
        claims.append(f"sizeof({name}) == {ctypes.sizeof(struct)}")
        for member, _ in struct._fields_:
            field = getattr(struct, member)
            claims.append(f"offsetof({name}, {member}) == {field.offset}")
            claims.append(f"sizeof((({name} *)0)->{member}) == {field.size}")
    source = "#include <bellmix/bellmix.h>\n"
    source += "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
    command = ["cc", "-std=c11", "-fsyntax-only", "-I", INCLUDE, "-x", "c", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
