"""The baselines for validation: qpdf's check of each file in turn. `qpdf_loop (program | library) FILE...`"""

import subprocess
import sys

way, *paths = sys.argv[1:]
for path in paths:
    if way == "program":
        subprocess.run(["qpdf", "--check", path], stdout=subprocess.DEVNULL, check=True)
    else:
        import pikepdf

        with pikepdf.open(path) as pdf:
            if problems := pdf.check_pdf_syntax():
                raise SystemExit(f"{path}: {problems[0]}")
