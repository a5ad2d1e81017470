"""Copy the tutorial's pictures out of its report: python docs/pictures.py results/report.html"""

import base64
import re
import sys
from pathlib import Path

# The report's figures, in order.
NAMES = ("sky", "density", None, "scores", "large")

images = re.findall(r'data:image/png;base64,([^"]+)', Path(sys.argv[1]).read_text(encoding="utf-8"))
for name, text in zip(NAMES, images, strict=False):
    if name:
        (Path(__file__).with_suffix("") / f"{name}.png").write_bytes(base64.b64decode(text))
