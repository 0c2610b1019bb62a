"""Makes the Soft-RoCE guest's kernel and initrd from Debian's kernel package, once."""

import fcntl
import hashlib
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = HERE.parents[1] / "build" / "guest"
INIT = HERE / "guest_init.sh"
MODULES = [
    "virtio_pci",
    "9pnet_virtio",
    "9p",
    "crc32_generic",
    "rdma_rxe",
    "rdma_ucm",
    "dummy",
    "veth",
]


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def unpack_kernel(work):
    depends = output("apt-cache", "depends", "linux-image-amd64").decode()
    package = re.search(r"Depends: (linux-image-\S+)", depends)
    if package is None:
        raise OSError("apt knows no linux-image-amd64; on Debian for x86-64, run apt-get update")
    output("apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", package[1], cwd=work)
    output("dpkg-deb", "--extract", next(work.glob("*.deb")), work / "kernel")
    return work / "kernel"


def modules_in_order(kernel):
    if not (kernel / "lib").exists():
        (kernel / "lib").symlink_to("usr/lib")
    version = next((kernel / "lib/modules").iterdir()).name
    output("/sbin/depmod", "--basedir", kernel, version)
    where = ("--config", "/dev/null", "--dirname", kernel, "--set-version", version)
    plan = output("/sbin/modprobe", *where, "--show-depends", "--all", *MODULES).decode()
    return map(Path, dict.fromkeys(re.findall(r"^insmod (.*?) *$", plan, re.MULTILINE)))


def build(work):
    kernel, root, image = unpack_kernel(work), work / "root", work / "image"
    for folder in (root / "bin", root / "modules", root / "host", image):
        folder.mkdir(parents=True)
    shutil.copy("/bin/busybox", root / "bin")
    shutil.copy(INIT, root / "init")
    (root / "init").chmod(0o755)
    for number, module in enumerate(modules_in_order(kernel)):
        shutil.copy(module, root / "modules" / f"{number:03}-{module.name}")
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    initrd = output("cpio", "--create", "--format=newc", "--quiet", input=names.encode(), cwd=root)
    (image / "initrd").write_bytes(initrd)
    shutil.copy(next(kernel.glob("boot/vmlinuz-*")), image / "vmlinuz")
    return image


def image_folder():
    """The folder that holds vmlinuz and initrd."""
    recipe = hashlib.sha256(INIT.read_bytes() + Path(__file__).read_bytes()).hexdigest()[:12]
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (CACHE / recipe).exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as work:
                build(Path(work)).rename(CACHE / recipe)
    return CACHE / recipe
