"""The scripts in workloads/, and what their opening comments say about how to run them."""

import re
from dataclasses import dataclass
from pathlib import Path

from .folders import BENCH

SETS = ["base", "extra"]


@dataclass(frozen=True)
class Workload:
    name: str
    set: str
    script: str
    job: str
    inputs: list[str]
    runs_on_spark: bool
    large: bool
    saves: bool
    master: str | None
    standard_input: str | None


def read(path: Path) -> Workload:
    script = path.read_text(encoding="utf-8")
    settings = dict(re.findall(r"^// (Master|Standard input): (\S+)$", script, re.MULTILINE))
    piped = settings.get("Standard input")
    return Workload(
        name=path.stem,
        set=path.parent.name,
        script=script,
        job=script.splitlines()[0].removeprefix("// ").removesuffix("."),
        inputs=[piped] if piped else re.findall(r'data \+ "/([^"/]+)', script),
        runs_on_spark="// Not a Spark script" not in script,
        large="// Large" in script,
        saves="// Saves" in script,
        master=settings.get("Master"),
        standard_input=piped,
    )


WORKLOADS = {path.stem: read(path) for name in SETS for path in sorted((BENCH / "workloads" / name).glob("*.rdd"))}
