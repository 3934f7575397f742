"""Compiles HLSL files as wgpu's DX12 backend does. It runs on Windows, or under wine.

usage: hlsl.py fxc|dxc LIBRARY, with a path on each line of standard input
"""

import ctypes
import sys
import uuid
from collections.abc import Callable
from ctypes import byref, c_long, c_size_t, c_uint, c_void_p, c_wchar_p
from pathlib import Path
from typing import Any

# A compiler takes a source, and returns why it refuses it, if it does.
Compiler = Callable[[bytes], str | None]

# The places of methods in the tables of their COM interfaces.
RELEASE = 2
BLOB_GET_BUFFER_POINTER, BLOB_GET_BUFFER_SIZE = 3, 4
COMPILER_COMPILE = 3
RESULT_GET_STATUS, RESULT_GET_ERROR_BUFFER = 3, 5

CLSID_DXC_COMPILER = uuid.UUID("73e22d93-e6ce-47f3-b5bf-f0664f39c1b0").bytes_le
IID_DXC_COMPILER3 = uuid.UUID("228b4687-5a6a-4730-900c-9702b2203f54").bytes_le
IID_DXC_RESULT = uuid.UUID("58346cda-dde7-4497-9461-6f87af5e0659").bytes_le

D3DCOMPILE_ENABLE_STRICTNESS = 1 << 11
CODE_PAGE_UTF8 = 65001


class DxcBuffer(ctypes.Structure):
    _fields_ = [("text", ctypes.c_char_p), ("size", c_size_t), ("encoding", c_uint)]


def call(instance: c_void_p, method: int, returns: Any, *arguments: Any) -> Any:
    """Calls a method of a COM object."""
    table = ctypes.cast(instance, ctypes.POINTER(ctypes.POINTER(c_void_p)))[0]
    return ctypes.CFUNCTYPE(returns)(table[method])(instance, *arguments)


def text_of(blob: c_void_p) -> str:
    start, size = call(blob, BLOB_GET_BUFFER_POINTER, c_void_p), call(blob, BLOB_GET_BUFFER_SIZE, c_size_t)
    return ctypes.string_at(start, size).decode(errors="replace").rstrip("\0")


def fxc(library: ctypes.CDLL) -> Compiler:
    def refusal(source: bytes) -> str | None:
        code, messages = c_void_p(), c_void_p()
        text = (source, c_size_t(len(source)), b"shader", None, None)
        options = (b"main", b"cs_5_1", D3DCOMPILE_ENABLE_STRICTNESS, 0)
        status = library.D3DCompile(*text, *options, byref(code), byref(messages))
        if status >= 0:
            return None
        return text_of(messages) if messages else f"status {status:#x}"

    return refusal


def dxc(library: ctypes.CDLL) -> Compiler:
    compiler = c_void_p()
    if library.DxcCreateInstance(CLSID_DXC_COMPILER, IID_DXC_COMPILER3, byref(compiler)) < 0:
        sys.exit("DXC could not be started")
    words = ["-E", "main", "-T", "cs_6_0", "-HV", "2018", "-no-warnings", "-Ges"]
    options = ((c_wchar_p * len(words))(*words), len(words), None)

    def refusal(source: bytes) -> str | None:
        result, status, messages = c_void_p(), c_long(), c_void_p()
        text = DxcBuffer(source, len(source), CODE_PAGE_UTF8)
        if call(compiler, COMPILER_COMPILE, c_long, byref(text), *options, IID_DXC_RESULT, byref(result)) < 0:
            return "DXC gave no result"
        call(result, RESULT_GET_STATUS, c_long, byref(status))
        call(result, RESULT_GET_ERROR_BUFFER, c_long, byref(messages))
        # wgpu takes any message of DXC's for a failure.
        message = text_of(messages) if messages else ""
        call(result, RELEASE, c_uint)
        return message or (f"status {status.value:#x}" if status.value < 0 else None)

    return refusal


def main() -> None:
    name, library = sys.argv[1:]
    refusal = {"fxc": fxc, "dxc": dxc}[name](ctypes.CDLL(library))
    paths, refused = sys.stdin.read().splitlines(), 0
    for path in paths:
        if message := refusal(Path(path).read_bytes()):
            print(path, message, sep="\n", flush=True)
            refused += 1
    print(f"{name} took {len(paths) - refused} of {len(paths)} shaders")
    sys.exit(refused > 0 or not paths)


if __name__ == "__main__":
    main()
