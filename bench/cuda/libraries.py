"""Compiles the peers that are written in CUDA, for peers.py.

FlashInfer's headers take nvcc minutes. So the libraries are kept in the folder that `PEERS_CACHE` names, if any, under
the hash of their source. Run as a script, this fills that folder for the architecture that is its argument, such as
`sm_90`, and needs no GPU. Empty the folder for another GPU, toolkit or FlashInfer.
"""

import ctypes
import hashlib
import os
import subprocess
import sys
from pathlib import Path

SOURCES = Path(__file__).parent


def build(name: str, architecture: str, *options: str) -> ctypes.CDLL:
    source, folder = SOURCES / f"{name}.cu", Path(os.environ.get("PEERS_CACHE", ".")).absolute()
    library = folder / f"{name}-{hashlib.sha256(source.read_bytes()).hexdigest()[:12]}.so"
    if not library.exists():
        folder.mkdir(parents=True, exist_ok=True)
        common = ["-O3", "-std=c++17", f"-arch={architecture}", "-shared", "-Xcompiler=-fPIC,-static-libstdc++,-s"]
        subprocess.run(["nvcc", *common, *options, "-o", library, source], check=True, stdout=sys.stderr)
    return ctypes.CDLL(str(library))


def succeed(status: int) -> None:
    """Checks what one of their functions returned."""
    if status != 0:
        raise RuntimeError(f"CUDA error {status}")


def peers(architecture: str = "native") -> ctypes.CDLL:
    return build("peers", architecture)


def flashinfer(architecture: str = "native", name: str = "flashinfer") -> ctypes.CDLL | None:
    if include := os.environ.get("FLASHINFER_INCLUDE"):
        return build(name, architecture, f"-I{include}", "-DNDEBUG", "-use_fast_math")
    print("skipping FlashInfer: FLASHINFER_INCLUDE is not set", file=sys.stderr)
    return None


if __name__ == "__main__":
    peers(sys.argv[1])
    flashinfer(sys.argv[1])
    flashinfer(sys.argv[1], "flashinfer_sampling")
