"""apt-get under --root, with Debian's PostgreSQL and nginx. `make test-packages` runs this.

An ordinary user starts cordon, behind a container's filter and in the test's own network namespace.
The repository is served on that namespace's loopback.
"""

import functools
import http.server
import os
import subprocess
import threading
from pathlib import Path

import pytest

import harness
from lab import lab  # noqa: F401

REPOSITORY = harness.BUILD / "tests/packages"
LONG = 10 * harness.HANG_GUARD
# What an installation would change on the host.
SYSTEM = ("/etc", "/var/lib/dpkg", "/var/lib/apt", "/var/cache/debconf", "/var/lib/postgresql",
          "/var/www", "/usr/sbin", "/usr/lib/postgresql")

UPDATE = """
rm -f /etc/apt/sources.list.d/*
echo "deb [trusted=yes] http://repository.test:{port}/ ./" >/etc/apt/sources.list
apt-get update
"""

# The host may have them already.
PURGE = "apt-get -y purge '?and(?installed, ?name(\"^postgresql|nginx|^ssl-cert$\"))'"

INSTALL = """
test ! -e /usr/sbin/nginx -a ! -e /usr/bin/pg_ctlcluster
rm -rf /etc/postgresql
apt-get -y --no-install-recommends install postgresql nginx sudo
test -z "$(dpkg --audit)"
echo served >/var/www/html/index.html
service postgresql start
su postgres -c 'psql -c "create table kept as select 42"'
service postgresql stop
"""

QUERY = r"""
service postgresql start >&2
service nginx start >&2
cd /
sudo -u postgres psql -Atc 'select current_user, * from kept'
su -s /bin/sh www-data -c 'psql -U postgres -c select' 2>&1 |
    grep -o 'Peer authentication failed' || true
exec 3<>/dev/tcp/127.0.0.1/80
printf 'GET /\r\n' >&3
cat <&3
for process in /proc/[0-9]*; do stat -c "$(cat $process/comm) %U" $process || true; done |
    grep -E '^(nginx|postgres) ' | sort -u
stat -c %U:%a /var/lib/postgresql/*/main
service nginx stop >&2
service postgresql stop >&2
"""

# What debootstrap does after it has unpacked the first packages.
BOOTSTRAP = """
touch /var/lib/dpkg/status
ln -s mawk /usr/bin/awk
for first in base-passwd base-files dpkg libc6 perl-base; do
    dpkg --force-depends --install /var/bootstrap/"$first"_*.deb
done
rm /usr/bin/awk
dpkg --force-depends --install /var/bootstrap/{mawk,debconf}_*.deb
dpkg --force-depends --skip-same-version --unpack /var/bootstrap/*.deb
dpkg --force-depends --force-configure-any --configure --pending
"""


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def port(lab):  # noqa: F811
    handler = functools.partial(QuietHandler, directory=REPOSITORY)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def system_state():
    listing = ["find", *filter(os.path.exists, SYSTEM), "-printf", r"%p %i %m %U:%G %s %C@\n"]
    return subprocess.run(listing, check=True, capture_output=True).stdout


@pytest.fixture
def sandbox(installed, port):
    box = harness.Box(harness.CONTAINER, installed)
    box.env["PATH"] = "/usr/sbin:/usr/bin:/sbin:/bin"
    box.run_options = ["--root", "--name", "packages", "-e", "DEBIAN_FRONTEND=noninteractive",
                       "--add-host", "repository.test:127.0.0.1",
                       "--allow-net", f"repository.test:{port}"]
    before = system_state()
    yield box
    assert system_state() == before
    box.remove()


def install_and_query(box):
    box.sh(INSTALL, timeout=LONG)
    assert box.sh(QUERY, timeout=LONG).splitlines() == [
        "postgres|42", "Peer authentication failed", "served", "nginx root", "nginx www-data",
        "postgres postgres", "postgres:700"]
    assert "diff --git" not in box.cordon("diff", "packages").stdout


def test_on_the_hosts_system(sandbox, port):
    sandbox.sh(UPDATE.format(port=port) + PURGE, timeout=LONG)
    install_and_query(sandbox)


def base_packages():
    """The files of the essential packages and apt, and of all that those need."""
    options = ["-o", "Dir::State::status=/dev/null", "-o", "Dir::Cache::pkgcache="]
    plan = subprocess.check_output(["apt-get", "-s", "--no-install-recommends", *options, "install",
                                    "?essential", "apt", "?exact-name(usr-is-merged)"], text=True)
    names = [line.split()[1] for line in plan.splitlines() if line.startswith("Inst ")]
    return [next(REPOSITORY.glob(f"{name}_*.deb")) for name in names]


def base_image(box):
    top = box.root / "rootfs"
    (top / "var/bootstrap").mkdir(parents=True)
    for name in ("bin", "sbin", "lib", "lib64"):
        (top / "usr" / name).mkdir(parents=True)
        (top / name).symlink_to(Path("usr", name))
    for package in base_packages():
        (top / "var/bootstrap" / package.name).write_bytes(package.read_bytes())
        content = subprocess.check_output(["dpkg-deb", "--fsys-tarfile", package])
        subprocess.run(["tar", "-xpC", top, "--keep-directory-symlink"], input=content, check=True)
    subprocess.run(["tar", "-cf", top.with_suffix(".tar"), "-C", top, "."], check=True)
    harness.remove_tree(top)
    return top.with_suffix(".tar")


def test_on_an_image(sandbox, port):
    sandbox.run_options += ["--image", base_image(sandbox)]
    sandbox.sh(BOOTSTRAP + UPDATE.format(port=port), timeout=LONG)
    install_and_query(sandbox)
