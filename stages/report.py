"""Gather the studies into one page."""

from pathlib import Path

from stages.common import RESULTS, Skipped, needs, stage
from whymiss.files import read_yaml
from whymiss.report.page import write_report
from whymiss.section import Section, read_section

STUDIES = {"misses": "Misses", "stats": "Boxes", "anchors": "Anchors"}
STUDIES |= {"classifier": "Classifier", "gradcam": "Grad-CAM", "crowd": "Crowds"}

with stage():
    sections = []
    for name, title in STUDIES.items():
        try:
            sections.append((read_section(needs(RESULTS / name)), RESULTS / name))
        except Skipped as reason:
            sections.append((Section(title, skipped=str(reason)), RESULTS / name))
    shown = {name: values for name, values in read_yaml(Path("params.yaml")).items() if name != "runtime"}
    write_report(sections, RESULTS / "report.html", shown)
    print(f"Wrote {RESULTS / 'report.html'}")
