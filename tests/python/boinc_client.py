"""Serves a stand-in project to BOINC's real client until a search ends. It must run where there is loopback alone."""

import hashlib
import itertools
import re
import socket
import subprocess
import sys
import textwrap
import threading
import time
import xml.etree.ElementTree as ET
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from boinc_project import Project

URL = "http://127.0.0.1:8080"

# The client runs only signed programs. This RSA key protects nothing.
EXPONENT = 65537


def next_prime(number):
    return next(odd for odd in itertools.count(number | 1, 2) if odd % EXPONENT != 1 and pow(2, odd - 1, odd) == 1)


PRIMES = next_prime(3 << 510), next_prime(7 << 509)
MODULUS = PRIMES[0] * PRIMES[1]


def hex_block(*numbers):
    return "".join(f"{line}\n" for line in textwrap.wrap("".join(f"{number:0256x}" for number in numbers), 64)) + ".\n"


def signature(content):
    padded = b"\1" + b"\xff" * 93 + b"\0" + hashlib.md5(content).hexdigest().encode()
    private = pow(EXPONENT, -1, (PRIMES[0] - 1) * (PRIMES[1] - 1))
    return f"<file_signature>\n{hex_block(pow(int.from_bytes(padded, 'big'), private, MODULUS))}</file_signature>\n"


def file_info(name, url, content, extra=""):
    return (
        f"<file_info>\n<name>{name}</name>\n<url>{url}</url>\n<nbytes>{len(content)}</nbytes>\n"
        f"<md5_cksum>{hashlib.md5(content).hexdigest()}</md5_cksum>\n{extra}</file_info>\n"
    )


def file_ref(name, role):
    return f"<file_ref>\n<file_name>{name}</file_name>\n{role}\n</file_ref>\n"


class Handler(SimpleHTTPRequestHandler):
    project = None

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        answer = (self.upload(body) if self.path == "/file_upload_handler" else self.schedule(body.decode())).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def upload(self, body):
        heading, marker, content = body.partition(b"<data>\n")
        if marker:
            (self.project.root / "upload" / re.search(r"<name>(.*)</name>", heading.decode())[1]).write_bytes(content)
        return "<data_server_reply>\n<status>0</status>\n<file_size>0</file_size>\n</data_server_reply>\n"

    def schedule(self, request):
        reply = (
            f"<master_url>{URL}/</master_url>\n<project_name>test</project_name>\n<request_delay>1</request_delay>\n"
        )
        for name in re.findall(r"<result>\s*<name>(.*)</name>", request):
            self.project.report(name.removesuffix("_0"))
            reply += f"<result_ack>\n<name>{name}</name>\n</result_ack>\n"
        reply += f"<code_sign_key>\n1024\n{hex_block(MODULUS, EXPONENT)}</code_sign_key>\n{self.application()}"
        while work := self.project.fetch():
            reply += self.task(work)
        return f"<scheduler_reply>\n{reply}</scheduler_reply>\n"

    def application(self):
        (version,) = self.project.root.glob("apps/evoconv/*/*/version.xml")
        files = references = ""
        for file in ET.parse(version).getroot():
            name = file.findtext("physical_name")
            path = version.with_name(name)
            files += file_info(
                name,
                f"{URL}/{path.relative_to(self.project.root)}",
                path.read_bytes(),
                f"<executable/>\n{signature(path.read_bytes())}",
            )
            logical_name = file.findtext("logical_name")
            role = f"<open_name>{logical_name}</open_name>\n<copy_file/>" if logical_name else "<main_program/>"
            references += file_ref(name, role)
        return (
            f"<app>\n<name>evoconv</name>\n</app>\n{files}<app_version>\n<app_name>evoconv</app_name>\n"
            f"<version_num>1</version_num>\n<api_version>7.20.5</api_version>\n<flops>1e9</flops>\n"
            f"<platform>{version.parent.name}</platform>\n{references}</app_version>\n"
        )

    def task(self, work):
        name = work["name"]
        job = self.project.download(name)
        images_url, _, images_md5 = work["images"]
        inputs = ET.parse(self.project.root / "templates/evoconv_in").iter("open_name")
        references = "".join(
            file_ref(physical, f"<open_name>{logical.text}</open_name>")
            for physical, logical in zip((name, f"jf_{images_md5}"), inputs, strict=True)
        )
        bounds = "".join(f"<{key[2:]}>{value}</{key[2:]}>\n" for key, value in work.items() if key.startswith("--rsc"))
        output = (self.project.root / "templates/evoconv_out").read_text()
        output = output.replace("<OUTFILE_0/>", self.project.upload(name).name).replace(
            "<UPLOAD_URL/>", f"{URL}/file_upload_handler"
        )
        output = re.sub("</?output_template>\n", "", output).replace(
            "<result>",
            f"<result>\n<name>{name}_0</name>\n<wu_name>{name}</wu_name>\n<version_num>1</version_num>\n"
            f"<report_deadline>{time.time() + float(work['--delay_bound'])}</report_deadline>\n<report_immediately/>",
        )
        return (
            file_info(name, f"{URL}/{job.relative_to(self.project.root)}", job.read_bytes())
            + file_info(f"jf_{images_md5}", images_url, self.project.images(work).read_bytes(), "<sticky/>\n")
            + f"<workunit>\n<name>{name}</name>\n<app_name>evoconv</app_name>\n{bounds}{references}</workunit>\n"
            + output
        )


def configure_client(folder):
    folder.mkdir()
    options = (
        "<max_file_xfers_per_project>8</max_file_xfers_per_project>\n<skip_cpu_benchmarks>1</skip_cpu_benchmarks>\n"
    )
    options += "<no_gpus>1</no_gpus>\n<dont_contact_ref_site>1</dont_contact_ref_site>\n"
    options += "<no_priority_change>1</no_priority_change>\n"
    (folder / "cc_config.xml").write_text(f"<cc_config>\n<options>\n{options}</options>\n</cc_config>\n")
    (folder / "global_prefs_override.xml").write_text(
        "<global_preferences>\n<suspend_cpu_usage>0</suspend_cpu_usage>\n<run_if_user_active>1</run_if_user_active>\n"
        "<run_on_batteries>1</run_on_batteries>\n</global_preferences>\n"
    )
    (folder / "account_127.0.0.1_8080.xml").write_text(
        f"<account>\n<master_url>{URL}/</master_url>\n<authenticator>test</authenticator>\n</account>\n"
    )


def main(evoconv, client, *search):
    # The client calls outside hosts of its own accord.
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    project = Handler.project = Project("project").create(evoconv, URL)
    (project.root / "index.html").write_text(f"<!-- <scheduler>{URL}/scheduler</scheduler> -->\n")
    server = ThreadingHTTPServer(("127.0.0.1", 8080), partial(Handler, directory=project.root))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    configure_client(Path("client"))
    with subprocess.Popen([evoconv, "boinc", "generate", project.root, *search]) as generator:
        while generator.poll() is None and not project.unsent():
            time.sleep(0.05)
        with subprocess.Popen([client, "--dir", "client", "--no_gui_rpc"], stdout=sys.stderr) as volunteer:
            try:
                generator.wait(timeout=240)
            finally:
                generator.kill()
                volunteer.terminate()
    return generator.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
