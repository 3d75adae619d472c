"""How long `thenar duplicates DIR` takes, and what it finds, in a flat folder where some palms lie twice.

python benchmarks/duplicates.py --pictures 10000           drawn crops, one in a hundred a second shot
python benchmarks/duplicates.py --real "$PALM_DATA/tongji"  each palm's first picture, and every sixth's last
"""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
from real_sets import CAPTURES, one_thread, palm_files, print_table

from thenar.lab.drawing.palm import draw_palm


def draw(folder, identity, shot):
    cv2.imwrite(str(folder / f"{identity}_{shot}.png"), draw_palm(identity, shot))


def lay_out_drawn(folder, pictures):
    twice = max(pictures // 100, 1)
    identities, shots = [*range(pictures - twice), *range(twice)], [0] * (pictures - twice) + [1] * twice
    with ProcessPoolExecutor(initializer=one_thread) as pool:
        list(pool.map(partial(draw, folder), identities, shots, chunksize=50))
    return twice


def lay_out_real(folder, real_set):
    palms = [files for files in palm_files(real_set).values() if len(files) > 1]
    for identity, files in enumerate(palms):
        shutil.copy(files[0], folder / f"{identity}_0")
        if identity % 6 == 0:
            shutil.copy(files[-1], folder / f"{identity}_1")
    return len(palms[::6])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pictures", type=int, default=10_000)
    parser.add_argument("--real", type=Path)
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        twice = lay_out_real(folder, options.real) if options.real else lay_out_drawn(folder, options.pictures)
        capture = CAPTURES[options.real.name] if options.real else "roi"
        command = [sys.executable, "-m", "thenar", "duplicates", folder, "--capture", capture, "--json"]
        start = time.perf_counter()
        findings = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        seconds = time.perf_counter() - start
    true = sum(pair["first"].split("_")[0] == pair["second"].split("_")[0] for pair in findings["duplicates"])
    figures = {
        "Pictures": f"{findings['compared']:,} {options.real.name if options.real else 'drawn'}",
        "Threshold": f"{findings['threshold']:.2f}",
        "True pairs found": f"{true} of {twice}",
        "False pairs": len(findings["duplicates"]) - true,
        "Seconds": f"{seconds:.0f}",
        "Memory, MB": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024,
    }
    print_table(list(figures), [figures.values()])


if __name__ == "__main__":
    main()
