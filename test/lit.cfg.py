"""The configuration of tile's lit tests. CMake fills in lit.site.cfg.py."""

import os
import re
import shutil
import subprocess
from typing import Any

import lit.formats

# lit defines this before it runs the file.
config: Any


def find_cuda_tool(name: str, release: int) -> str | None:
    """Finds a CUDA tool of one major release."""
    folders: list[str] = [config.cuda12_bin, *os.environ["PATH"].split(os.pathsep)]
    for folder in filter(None, folders):
        tool = shutil.which(name, path=folder)
        if tool is None:
            continue
        banner = subprocess.run(
            [tool, "--version"], capture_output=True, text=True, check=False
        ).stdout
        if re.search(rf"release {release}\.", banner):
            return tool
    return None


def add_tool(name: str, path: str | None) -> None:
    """Makes `name` a feature and `%name` a substitution, if the tool exists."""
    if path is not None:
        config.available_features.add(name)
        config.substitutions.append((f"%{name}", f"'{path}'"))


config.name = "tile"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".ptx", ".test"]
config.excludes = ["Inputs", "unittests"]
config.test_source_root = os.path.join(config.source_dir, "test")
config.test_exec_root = os.path.join(config.binary_dir, "test")

config.environment["PATH"] = os.pathsep.join(
    [os.path.join(config.binary_dir, "bin"), config.llvm_bin, os.environ["PATH"]]
)
# A test gives the same result with and without a GPU, and leaves the user's
# cache alone.
config.environment["CUDA_VISIBLE_DEVICES"] = ""
config.environment["TILE_CACHE_DIR"] = os.path.join(config.test_exec_root, "cache")

config.substitutions += [
    ("%examples", os.path.join(config.source_dir, "examples")),
    ("%product", os.path.join(config.test_source_root, "Inputs", "product.mlir")),
    ("%docs", os.path.join(config.source_dir, "python-free-docs")),
    ("%{source}", config.source_dir),
    ("%{build}", config.binary_dir),
    ("%{cc}", f"'{config.cc}' -std=c99 -pedantic -Wall -Wextra -Werror"),
    ("%{cxx}", f"'{config.cxx}' -pedantic -Wall -Wextra -Werror"),
    (
        "%{c-api}",
        f"-I'{config.source_dir}/include' -L'{config.binary_dir}/lib' "
        f"-Wl,-rpath,'{config.binary_dir}/lib' {config.sanitizer_flags}",
    ),
]
# The passes that must run before the one under test, by what they decide.
passes: list[str] = []
for decided, names in [
    ("rules", "normalize pack-nibbles enforce-rules"),
    ("instructions", "fold-views dispatch allocate-tmem"),
    ("registers", "infer-layouts stage-stores split-gemms materialize-scratch"),
    ("accesses", "assign-buffer-layouts predicate-tails plan-indexed-accesses"),
    ("schedule", "specialize-warps pipeline-loops await-copies"),
    (
        "barriers",
        "allocate-shared retry-blocks schedule-products specialize-products"
        " insert-barriers",
    ),
    ("waits", "order-tmem"),
]:
    passes += [f"--tile-{name}" for name in names.split()]
    config.substitutions.append((f"%{{{decided}}}", " ".join(passes)))
# What links an instrumented library must bring the sanitizers' runtime.
config.environment["LDFLAGS"] = config.sanitizer_flags
if config.test_data:
    config.available_features.add("test-data")
    config.substitutions.append(("%{test-data}", config.test_data))

# Only CUDA 12 produces sm_70 code. A longer name must come before its prefix.
for name in ["ptxas", "nvdisasm"]:
    old, new = find_cuda_tool(name, 12), find_cuda_tool(name, 13)
    add_tool(f"{name}12", old)
    add_tool(f"{name}13", new)
    add_tool(name, new or old)
