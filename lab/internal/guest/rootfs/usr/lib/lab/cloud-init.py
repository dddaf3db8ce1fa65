"""Runs cloud-init's stages from one interpreter: importing it is most of a boot's cost."""
import gc
import os
import subprocess
import sys

gc.disable()
from cloudinit.cmd import main


def stage(*args):
    if os.fork() == 0:
        sys.argv = ["cloud-init", *args]
        os._exit(main.main() or 0)
    os.wait()


stage("init", "--local")
stage("init")
# As on a real machine, sshd answers before the last stage is over.
subprocess.run(["systemd-notify", "--ready"], check=True)
stage("modules", "--mode=final")
os._exit(0)
