"""Compiles the one C module. Where that fails, Berth installs without it, and decides the same."""

from pathlib import Path
from tempfile import TemporaryDirectory

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from setuptools import Distribution, Extension

KERNEL = Extension(
    "berth.scheduler.scoring.balanced._kernel",
    ["src/berth/scheduler/scoring/balanced/_kernel.c"],
    # It must round as NumPy does, whatever CFLAGS say. A fused multiply and add rounds only once.
    extra_compile_args=["-O3", "-fno-fast-math", "-ffp-contract=off"],
    py_limited_api=True,
    optional=True,
)


class KernelHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self.scratch = TemporaryDirectory()
        build = Distribution({"ext_modules": [KERNEL]}).get_command_obj("build_ext")
        build.build_temp = self.scratch.name
        build.build_lib = "src" if version == "editable" else self.scratch.name
        build.ensure_finalized()
        built = Path(build.get_ext_fullpath(KERNEL.name))
        built.unlink(missing_ok=True)  # One from older source must not outlive a failed build.
        build.run()
        if built.exists() and version != "editable":
            build_data["force_include"][str(built)] = build.get_ext_filename(KERNEL.name)
            build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version, build_data, artifact_path):
        self.scratch.cleanup()
