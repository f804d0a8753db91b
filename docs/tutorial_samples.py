"""Writes the tutorial's made-up files into a folder: `python docs/tutorial_samples.py FOLDER`."""

import sys

from tasks.builder import sample as packages
from tasks.common.storage import locate
from tasks.exports import sample as specimens
from tasks.newspapers import sample as newspapers

folder = locate(sys.argv[1])
newspapers.write_sample(folder)
packages.write_sample(folder / "library/inbound", with_text=True)
specimens.write_sample(folder / "herbarium")
specimens.write_sample_table(folder / "herbarium")
