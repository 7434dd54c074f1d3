"""Lets lit run the GoogleTest programs. CMake fills in lit.site.cfg.py."""

import os
from typing import Any

import lit.formats

# lit defines this before it runs the file.
config: Any

config.name = "tile-unit"
config.test_format = lit.formats.GoogleTest(".", "Tests")
config.test_source_root = os.path.join(config.binary_dir, "unittests")
config.test_exec_root = config.test_source_root

config.environment["CUDA_VISIBLE_DEVICES"] = ""
config.environment["TILE_CACHE_DIR"] = os.path.join(config.test_exec_root, "cache")
