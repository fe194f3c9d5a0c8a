"""Makes the archive that runs wherever it is unpacked: the installed files, with the libraries that they need.

It takes those from this Debian, so the archive runs on systems whose C library is at least as new.
"""

import argparse
import fnmatch
import os
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

PLUGINS = [
    "iconengines/libqsvgicon.so",
    "imageformats/libqsvg.so",
    "platforminputcontexts/libcomposeplatforminputcontextplugin.so",
    "platforminputcontexts/libibusplatforminputcontextplugin.so",
    "platforms/libqoffscreen.so",
    "platforms/libqxcb.so",
    "platformthemes/libqxdgdesktopportal.so",  # the desktop's own file dialogs
    "tls/libqopensslbackend.so",
]

# Qt opens this by its name when it first needs it, so no file lists it.
OPENSSL = "libssl.so.3"

# The programs hold code from the headers of these, and the archive holds the certificates of the last.
OTHER_PACKAGES = ["libcli11-dev", "rapidjson-dev", "libprotozero-dev", "libhwy-dev", "qcoro-qt6-dev", "ca-certificates"]


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def is_from_system(library: str) -> bool:
    rows = (Path(__file__).parent / "system-libraries.txt").read_text().splitlines()
    return any(fnmatch.fnmatch(library, row.split()[0]) for row in rows if row.startswith("l"))


def libraries_for(files: list[Path]) -> dict[str, Path]:
    """What they need, by the name that is asked for. What only a system library needs is the system's affair."""
    found: dict[str, Path] = {}
    waiting = list(files)
    while waiting:
        file = waiting.pop()
        places = dict(re.findall(r"(\S+) => (/\S+)", output_of("ldd", file)))
        for name in output_of("patchelf", "--print-needed", file).split():
            if name not in found and not is_from_system(name):
                found[name] = Path(places[name])
                waiting.append(found[name])
    return found


def package_of(file: Path) -> str:
    # dpkg knows a file under /lib or under /usr/lib, whichever its package says.
    return output_of("dpkg-query", "--search", "*" + str(file.resolve()).removeprefix("/usr")).split(":")[0]


def add_notices(folder: Path, packages: set[str]) -> None:
    folder.mkdir()
    for package in packages:
        shutil.copyfile(f"/usr/share/doc/{package}/copyright", folder / package)
    # The notices refer to these.
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    table = "${Package} ${source:Package} ${source:Version}\\n"
    (folder / "SOURCES").write_text(
        "Debian built these packages. Each line has the name and the version of its source in Debian's archive.\n\n"
        + output_of("dpkg-query", "--show", "--showformat", table, *sorted(packages))
        + "\n"
    )


def add_certificates(file: Path) -> None:
    """Mozilla's alone: this system's own list may hold the authorities of its network too."""
    file.parent.mkdir()
    file.write_text("".join(each.read_text() for each in sorted(Path("/usr/share/ca-certificates/mozilla").iterdir())))


def fill(top: Path, build: Path) -> None:
    subprocess.run(["cmake", "--install", build, "--prefix", top, "--strip"], check=True, stdout=subprocess.DEVNULL)
    system_libraries = Path("/usr/lib") / output_of("g++", "-print-multiarch")
    copies = {top / "plugins" / name: system_libraries / "qt6/plugins" / name for name in PLUGINS}
    copies[top / "lib" / OPENSSL] = system_libraries / OPENSSL
    programs = list((top / "bin").iterdir())
    copies |= {top / "lib" / name: file for name, file in libraries_for([*programs, *copies.values()]).items()}
    for copy, original in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original, copy)
    for file in [*programs, *copies]:
        output_of("patchelf", "--set-rpath", "$ORIGIN/" + os.path.relpath(top / "lib", file.parent), file)
    (top / "bin/qt.conf").write_text("[Paths]\nPrefix = ..\nPlugins = plugins\n")

    add_certificates(top / "share/weightsmith/ca-certificates.crt")
    shutil.copyfile(Path(__file__).parents[2] / "LICENSE", top / "LICENSE")
    add_notices(top / "share/doc/weightsmith/notices", {*map(package_of, copies.values()), *OTHER_PACKAGES})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder in which both programs are built")
    parser.add_argument("output", type=Path, help="the folder for the archive")
    arguments = parser.parse_args()
    version = output_of(arguments.build / "bin/weightsmith-cli", "--version").split()[-1]
    name = f"weightsmith-{version}-linux-{platform.machine()}"
    archive = arguments.output / f"{name}.tar.xz"
    with tempfile.TemporaryDirectory(dir=arguments.output) as folder:
        fill(Path(folder) / name, arguments.build)
        options = ["--use-compress-program=xz -T0", "--owner=0", "--group=0", "--sort=name"]
        subprocess.run(["tar", "--create", "--file", archive, *options, "--directory", folder, name], check=True)
    print(f"Wrote {archive} ({archive.stat().st_size >> 20} MiB)")


if __name__ == "__main__":
    main()
