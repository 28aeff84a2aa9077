"""A stand-in for a BOINC server, as far as evoconv and the client meet one. Run as a program, it is in bin/."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

FANOUT = 16


class Project:
    def __init__(self, root):
        self.root = Path(root).resolve()

    def create(self, evoconv, url="http://127.0.0.1"):
        for folder in ("bin", "download", "upload", "tmp", "unsent", "sent"):
            (self.root / folder).mkdir(parents=True)
        (self.root / "config.xml").write_text(
            f"<boinc><config>\n<download_dir>{self.root}/download</download_dir>\n"
            f"<download_url>{url}/download</download_url>\n<uldl_dir_fanout>{FANOUT}</uldl_dir_fanout>\n</config></boinc>"
        )
        subprocess.run([evoconv, "boinc", "init", self.root], check=True, stdout=subprocess.DEVNULL)
        for name in ("create_work", "evoconv_unsent"):  # these two need the database
            (self.root / "bin" / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" "{__file__}" {name} "$@"\n')
            (self.root / "bin" / name).chmod(0o755)
        return self

    def download(self, name):
        return self.root / "download" / f"{int(hashlib.md5(name.encode()).hexdigest()[1:8], 16) % FANOUT:x}" / name

    def create_work(self, arguments, lines):
        options = dict(zip(arguments[3::2], arguments[4::2], strict=True))
        for line in lines:
            _, name, job, _, url, size, md5 = line.split()
            assert self.download(job).exists()
            assert not (self.root / "sent" / name).exists()
            draft = self.root / "tmp" / name
            draft.write_text(json.dumps({"name": name, "images": [url, size, md5], **options}))
            draft.rename(self.root / "unsent" / name)

    def unsent(self, prefix=""):
        return sorted((self.root / "unsent").glob(f"{prefix}*"), key=os.path.getmtime)

    def fetch(self):
        """The oldest workunit that nobody has, or None."""
        for file in self.unsent():
            return json.loads(file.rename(self.root / "sent" / file.name).read_text())
        return None

    def images(self, work):
        return self.download(work["images"][0].rpartition("/")[2])

    def upload(self, name):
        return self.root / "upload" / f"{name}_0_r12345_0"

    def call(self, daemon, *arguments):
        """As a script daemon does: from its own folder, with the script that the configuration names."""
        daemons = ET.fromstring(f"<daemons>{(self.root / 'evoconv/config_daemons.xml').read_text()}</daemons>")
        command = next(shlex.split(cmd.text) for cmd in daemons.iter("cmd") if cmd.text.startswith(daemon))
        script = command[-1]
        return subprocess.run([f"../bin/{script}", *arguments], cwd=self.root / "tmp", check=False).returncode

    def validate(self, name):
        return self.call("script_validator", self.upload(name))

    def assimilate(self, name, is_valid=True):
        arguments = ("1", self.upload(name)) if is_valid else ("--error", "2", name, "1", "0")
        assert self.call("script_assimilator", *arguments) == 0

    def report(self, name):
        is_valid = self.validate(name) == 0
        self.assimilate(name, is_valid)
        return is_valid


if __name__ == "__main__":
    if sys.argv[1] == "create_work":
        Project(".").create_work(sys.argv[2:], sys.stdin)
    else:
        print(len(Project(".").unsent(sys.argv[2])))
