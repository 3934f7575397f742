"""Compiles the kernels to PTX, and packs that into the archive that is checked in.

It needs the packages in requirements.txt, and no GPU. That NVRTC gives the same bytes every time, and PTX 8.0,
which drivers from r525 load. Each kernel's PTX is kept in target/ptx, and is compiled again only if a file that
it includes has changed. src/archive.rs describes the archive.
"""

import argparse
import ctypes
import functools
import hashlib
import re
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

import zstandard

KERNELS = Path(__file__).resolve().parent
ARCHIVE = KERNELS.parent / "kernels.zst"
CACHE = KERNELS.parent.parent / "target" / "ptx"
# The crate is to stay under 5 MB.
SIZE_LIMIT = 4_000_000
# It starts a frame that Zstandard's decoders pass over.
SKIPPABLE_FRAME = 0x184D2A50

WIDTHS = ["u8", "u16", "u32", "u64"]
FLOATS = ["F16", "Bf16", "F32", "F64"]
FORMATS = ["Bool", "I8", "I16", "I32", "I64", *FLOATS]
# The header of a reduction's operator names one of these, in a line such as `// Built for: FloatSum of FLOATS`.
ELEMENTS = {"WIDTHS": WIDTHS, "FLOAT_WIDTHS": WIDTHS[1:], "FLOATS": FLOATS}

# For each traversal: the most threads in a block, and the blocks that must fit a multiprocessor together.
# src/custom.rs has those for the kernels of users' reductions.
TILES = "128,4"
# With a mask or segments, four blocks would spill registers. H200, `ragged-flat`: 363 µs with three, 438 with four.
WIDE_TILES = "128,3"
REDUCTIONS = {"rows": "1024,1", "scan": "256,5", "columns": "256,4", "planes": "256,4"}
REDUCTIONS |= {"tiles": TILES, "masked_tiles": WIDE_TILES, "segments": WIDE_TILES}
SELECTIONS = {"masked_rows": "1024,1", "topk_filter": "1024,1", "topk_insert": "128,8"}
SELECTIONS |= {"topk_radix": "1024,1", "topk_sort": "512,2", "topk_merge": "256,4"}
# Enough for any problem, for the rare axis that is too long for `Arg`.
LONG_TRAVERSALS = ["rows", "tiles", "masked_tiles", "segments", "topk_radix", "topk_sort"]
# These operators have large partials, and get more registers for fewer blocks.
LARGE_OPERATORS = ["MeanVar", "IntegerMoments", "ExactSum"]
LARGE_BOUNDS = {"scan": "256,4", "columns": "256,3", "planes": "256,3", "tiles": WIDE_TILES}
# These kernels would still spill registers. On an H100, they take from 0.7 to 0.9 of the time with a block fewer.
ROOMIER_BOUNDS = {
    "(masked_)?tiles (MeanVar|IntegerMoments|ExactSum) .64": "128,2",
    "tiles (LogSumExp|Norm2) F64": WIDE_TILES,
    "columns Extremes u(8|16)": "256,3",
    "columns IntegerMoments u8": "256,2",
}

OTHER_OPERATORS = [
    ("Arg", FORMATS, REDUCTIONS | SELECTIONS),
    ("LongArg", ["I32", "F32"], {name: (REDUCTIONS | SELECTIONS)[name] for name in LONG_TRAVERSALS}),
    ("Binary", WIDTHS, {"elementwise": "256,4", "elementwise_tiles": TILES}),
    ("Take", WIDTHS, {"gather": "256,4"}),
    ("LogSoftmaxAt", FLOATS, {"gather": "256,4"}),
    ("ExactSum", FLOATS, {"digits": "256,4"}),
    ("Draw", FLOATS[:3], {"sample": "1024,1"}),
]

# Everything runs from sm_75 up. What logits meet is built for sm_90 too, where a launch can overlap the kernel
# before it and a warp's maximum is one instruction; that counts in calls of a few microseconds.
SM90_FORMATS = ["F16", "Bf16", "F32"]
SM90_KERNELS = [("rows", "Arg"), ("masked_rows", "Arg"), ("topk_filter", "Arg"), ("sample", "Draw")]


@dataclass(frozen=True)
class Kernel:
    traversal: str
    operator: str
    element: str
    bounds: str
    architecture: int

    @property
    def name(self) -> str:
        return f"{self.traversal}_{self.operator}_{self.element}_sm{self.architecture}".lower()

    @property
    def defines(self) -> list[str]:
        return [
            f"NAME={self.name}",
            f"TRAVERSAL={self.traversal}",
            f'TRAVERSAL_HEADER="{header(self.traversal)}"',
            f"OPERATOR={self.operator}<{self.element}>",
            f'OPERATOR_HEADER="{header(self.operator)}"',
            f"BOUNDS={self.bounds}",
            *(["SM90"] if self.architecture == 90 else []),
        ]

    @property
    def options(self) -> list[str]:
        # Contracting a * b + c would break the error terms of the float sum.
        fixed = ["-std=c++17", "-default-device", "-fmad=false"]
        return [f"-arch=compute_{self.architecture}", *fixed, *(f"-D{define}" for define in self.defines)]

    @property
    def files(self) -> set[str]:
        """The sources that its PTX depends on."""
        roots = ["compile.py", "requirements.txt", "kernel.cu", header(self.traversal), header(self.operator)]
        return set().union(*map(with_includes, roots))


def bounds_of(traversal: str, operator: str, element: str, usual: str) -> str:
    name = f"{traversal} {operator} {element}"
    return next((bounds for pattern, bounds in ROOMIER_BOUNDS.items() if re.fullmatch(pattern, name)), usual)


def kernels() -> list[Kernel]:
    declared = re.findall(r"^// Built for: (\w+) of (\w+)$", "".join(sources().values()), re.MULTILINE)
    reductions = [
        (operator, ELEMENTS[elements], REDUCTIONS | (LARGE_BOUNDS if operator in LARGE_OPERATORS else {}))
        for operator, elements in declared
    ]
    return [
        Kernel(traversal, operator, element, bounds_of(traversal, operator, element, bounds), architecture)
        for operator, elements, traversals in reductions + OTHER_OPERATORS
        for element in elements
        for traversal, bounds in traversals.items()
        if traversal != "planes" or element.endswith(("32", "64"))  # narrower ones do better as columns
        for architecture in (75, 90)
        if architecture == 75 or (element in SM90_FORMATS and (traversal, operator) in SM90_KERNELS)
    ]


@functools.cache
def sources() -> dict[str, str]:
    """The text of each file that the archive is made from, by path and in that order. build.rs reads the same."""
    paths = (path for path in KERNELS.rglob("*") if path.suffix in (".cu", ".cuh", ".py", ".txt"))
    texts = ((path.relative_to(KERNELS).as_posix(), path.read_bytes().decode().replace("\r", "")) for path in paths)
    return dict(sorted(texts))


def sources_hash() -> str:
    """64-bit FNV-1a of the sources, as in build.rs."""
    state = 0xCBF29CE484222325
    for byte in "".join(f"{path}\0{text}\0" for path, text in sources().items()).encode():
        state = (state ^ byte) * 0x100000001B3 % 2**64
    return f"{state:016x}"


@functools.cache
def header(name: str) -> str:
    """The file that defines a traversal or an operator."""
    definition = re.compile(rf"^template .*\b(void|struct|using) {name}\b", re.MULTILINE)
    paths = [path for path, text in sources().items() if definition.search(text)]
    if len(paths) != 1:
        sys.exit(f"one header must define the template {name}, but {len(paths)} do")
    return paths[0]


def with_includes(path: str) -> set[str]:
    """A file and all that it includes. Includes name a file by its path from this folder."""
    return {path}.union(*map(with_includes, re.findall(r'^#include "(.*)"', sources()[path], re.MULTILINE)))


def packaged(package: str, path: str) -> str:
    return str(distribution(package).locate_file(path))


def unused_constant(line: str) -> bool:
    """NVRTC emits every constexpr variable, although it has folded all their uses."""
    return line.startswith(".global") and "accumulator_size" not in line


def compile_kernel(kernel: Kernel) -> str:
    nvrtc = ctypes.CDLL(packaged("nvidia-cuda-nvrtc-cu12", "nvidia/cuda_nvrtc/lib/libnvrtc.so.12"))
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), (KERNELS / "kernel.cu").read_bytes(), b"kernel.cu", 0, None, None)

    def fetch(what: str) -> str:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, text)
        return text.value.decode()

    options = [*kernel.options, f"-I{KERNELS}"]
    encoded = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
    if nvrtc.nvrtcCompileProgram(program, len(options), encoded) != 0:
        sys.exit(f"{kernel.name}:\n{fetch('ProgramLog')}")
    ptx = fetch("PTX")
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))

    # Comments, spacing and long names would be half of the size.
    ptx = ptx.replace("$L__BB", "$").replace("%rd", "%d").replace(f"{kernel.name}_param_", "argument")
    ptx = re.sub(r"%(?=(?:r|rs|d|p|f|fd)[\d<])", "", ptx)
    lines = (" ".join(line.split("//")[0].split()).replace(", ", ",") for line in ptx.splitlines())
    return "".join(f"{line}\n" for line in lines if line and not unused_constant(line))


def compile_cached(kernel: Kernel) -> str:
    """The first line of a file in the cache is a comment with a hash of all that went into it."""
    inputs = repr([kernel.options, [sources()[path] for path in sorted(kernel.files)]])
    key, path = f"// {hashlib.sha256(inputs.encode()).hexdigest()}\n", CACHE / f"{kernel.name}.ptx"
    if not (path.exists() and path.read_text().startswith(key)):
        CACHE.mkdir(parents=True, exist_ok=True)
        # An interrupted write must not leave the key on half a kernel.
        unfinished = path.with_suffix(".part")
        unfinished.write_text(key + compile_kernel(kernel))
        unfinished.replace(path)
    return path.read_text().removeprefix(key)


def pack(modules: dict[Kernel, str]) -> bytes:
    """Kernels that differ only in type and architecture are much alike, so they are compressed together."""
    families: dict[tuple[str, str], list[Kernel]] = {}
    for kernel in modules:
        families.setdefault((kernel.traversal, kernel.operator), []).append(kernel)
    index, frames = f"{sources_hash()}\n", b""
    for family in families.values():
        text = b""
        for kernel in family:
            [accumulator] = re.findall(r"accumulator_size = (\d+);", modules[kernel])
            ptx = modules[kernel].encode()
            index += f"{kernel.name} {accumulator} {len(frames)} {len(text)} {len(ptx)}\n"
            text += ptx
        frames += zstandard.compress(text, level=19)
    return struct.pack("<II", SKIPPABLE_FRAME, len(index)) + index.encode() + frames


def assemble(kernel: Kernel, ptx: str) -> str:
    """What ptxas has against a kernel, if anything."""
    ptxas = packaged("nvidia-cuda-nvcc-cu12", "nvidia/cuda_nvcc/bin/ptxas")
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "kernel.ptx").write_text(ptx)
        command = [ptxas, f"-arch=sm_{kernel.architecture}", "-o", "kernel.cubin", "kernel.ptx"]
        result = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
    return f"ptxas rejects {kernel.name}: {result.stderr}" if result.returncode else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--check", action="store_true", help="use no cache; fail if the archive is stale or invalid")
    choice.add_argument("--only", metavar="PATTERN", help="compile the kernels whose names match, and pack nothing")
    arguments = parser.parse_args()
    chosen = [kernel for kernel in kernels() if re.search(arguments.only or "", kernel.name)]
    if not chosen:
        sys.exit(f"no kernel's name matches {arguments.only}")

    with ProcessPoolExecutor() as pool:
        texts = list(pool.map(compile_kernel if arguments.check else compile_cached, chosen))
        problems = list(filter(None, pool.map(assemble, chosen, texts))) if arguments.check else []
    print(f"{len(chosen)} kernels, {sum(map(len, texts))} bytes of PTX")
    if arguments.only:
        return

    archive = pack(dict(zip(chosen, texts, strict=True)))
    print(f"{len(archive)} bytes in {ARCHIVE.name}")
    if len(archive) > SIZE_LIMIT:
        problems.append(f"that is above the limit of {SIZE_LIMIT}")
    if not arguments.check:
        ARCHIVE.write_bytes(archive)
    elif archive != ARCHIVE.read_bytes():
        problems.append(f"{ARCHIVE.name} is stale; run {Path(__file__).name}")
    if problems:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
