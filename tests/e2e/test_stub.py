"""What the stub answers by itself is what the supervisor, and Linux, would have answered."""

import shutil

import pytest

from evidence import read_audit
from harness import read_line

# Each round trip takes the caller off its core, so the kernel's count of that tells who answered.
PRELUDE = """
import ctypes, fcntl, os, resource, struct, subprocess, sys, threading
libc = ctypes.CDLL(None)
def switches(): return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
def trips(work, times=500):
    for _ in range(40): work()
    before = switches()
    for _ in range(times): work()
    return round((switches() - before) / times)
def write(path, text=''):
    with open(path, 'w') as file: file.write(text)
for n in range(300): os.path.exists(f'/usr/{n}'), os.listdir('/var/lib'), write('/dev/null')
"""

LOCKS = """
def lock(fd, kind, start=0, length=0, command=fcntl.F_SETLK):
    answer = fcntl.fcntl(fd, command, struct.pack('hhqqi4x', kind, 0, start, length, 0))
    return struct.unpack('hhqqi4x', answer)
def in_child(work):
    if (child := os.fork()) == 0: os._exit(print(work(), flush=True) or 0)
    os.waitpid(child, 0)
def seen_by_other(path):
    other = os.open(path, os.O_RDWR)
    return ''.join(str(lock(other, fcntl.F_WRLCK, at, 1, fcntl.F_GETLK)[0]) for at in range(24))
def warm(fd):
    for _ in range(600): lock(fd, fcntl.F_WRLCK), lock(fd, fcntl.F_UNLCK)
fd = os.open('db', os.O_RDWR | os.O_CREAT, 0o600)
warm(fd)
"""

AS_ON_LINUX = {
    "names come and go": """
os.mkdir('made')
for top in 'made', 'dir':
    for n in range(200):
        path = f'{top}/{"Näme" if n == 150 else "name"}{n}'
        seen = [os.path.exists(path)]
        [write, os.mkdir, lambda to: os.link('dir/file', to), os.mkfifo][n % 4](path)
        seen += [os.path.exists(path), os.path.exists(path + '.new')]
        os.rename(path, path + '.new')
        print(seen, os.path.exists(path), os.path.exists(path + '.new'), len(os.listdir(top)))
""",
    "a listing follows changes after the open": """
for n in range(30):
    fd = os.open('dir', os.O_RDONLY)
    if n % 2: write(f'dir/{n}')
    print(sorted(os.listdir(fd)), len(os.listdir(fd)))
    os.close(fd)
""",
    "a listing is read once among processes": """
room = ctypes.create_string_buffer(4096)
for n in range(30):
    fd = os.open('dir', os.O_RDONLY)
    first = libc.getdents64(fd, room, 4096 if n % 3 else 48)
    child = f'import ctypes; print(ctypes.CDLL(None).getdents64({fd}, bytes(4096), 4096), end=" ")'
    if n > 26: subprocess.run([sys.executable, '-Sc', child], pass_fds=[fd])
    print(first, libc.getdents64(fd, room, 4096), os.lseek(fd, 0, 0),
          libc.getdents64(fd, room, 4096), flush=True)
    os.close(fd)
""",
    "attributes follow writes": """
for n in range(40):
    write('own', 'x' * n)
    seen = [os.stat('own').st_size for _ in range(3)]
    with open('own', 'ab', 0) as file:
        file.write(b'yy')
        seen += [os.stat('own').st_size, os.fstat(file.fileno()).st_size]
        os.fchmod(file.fileno(), 0o600 + n)
        file.write(b'z')
        seen += [os.fstat(file.fileno()) == os.stat('own'), os.stat('own').st_mode]
    seen += [os.stat('own').st_size, os.utime('own', (n, n)), os.stat('own').st_mtime]
    seen += [os.truncate('own', 1), os.stat('own').st_size]
    print(seen, os.link('own', 'two'), os.stat('own').st_nlink, os.unlink('two'))
""",
    "a FIFO's open waits and is interrupted": """
import signal
os.mkfifo('fifo')
signal.signal(signal.SIGALRM, lambda *_: 1 / 0)
signal.setitimer(signal.ITIMER_REAL, 0.05)
try: os.open('fifo', os.O_RDONLY)
except ZeroDivisionError: print('interrupted')
threading.Thread(target=write, args=('fifo', 'text')).start()
print(open('fifo').read())
""",
    "an open at the limit on descriptors": """
resource.setrlimit(resource.RLIMIT_NOFILE, (5, 1024))
for flags in [os.O_RDONLY] * 3 + [os.O_WRONLY | os.O_TRUNC]:
    try: print(os.open('dir/file', flags))
    except OSError as error: print(error.errno, os.stat('dir/file').st_size)
""",
    "others see the locks of a lease": LOCKS + """
import random
chance = random.Random(1)
for _ in range(6):
    warm(fd)
    for _ in range(chance.choice([3, 40])):
        lock(fd, chance.randrange(3), chance.randrange(20), chance.randrange(6))
    print(lock(fd, fcntl.F_WRLCK, 0, 0, fcntl.F_GETLK)[0], flush=True)
    in_child(lambda: seen_by_other('db'))
""",
    "a child has no part in a lease": LOCKS + """
lock(fd, fcntl.F_WRLCK)
def take():
    try: return lock(fd, fcntl.F_WRLCK)
    except BlockingIOError: return 'refused'
in_child(take)
""",
    "a lease does not pass to a new file of that name": LOCKS + """
for _ in range(5):
    os.close(fd), os.unlink('db')
    fd = os.open('db', os.O_RDWR | os.O_CREAT, 0o600)
    lock(fd, fcntl.F_WRLCK)
    in_child(lambda: seen_by_other('db'))
    warm(fd)
""",
    "a second open keeps the locks": LOCKS + """
lost = 0
for _ in range(1500):
    lock(fd, fcntl.F_WRLCK)
    other = os.open('db', os.O_RDONLY)
    lost += lock(fd, fcntl.F_WRLCK, command=fcntl.F_OFD_GETLK)[0] == fcntl.F_UNLCK
    os.close(other)
print(lost)
""",
    "leased locks end with a close and outlast an exec": LOCKS + """
lock(fd, fcntl.F_WRLCK)
os.close(fd)
fd = os.open('db', os.O_RDWR)
in_child(lambda: seen_by_other('db'))
warm(fd)
lock(fd, fcntl.F_RDLCK, 3, 4)
os.set_inheritable(fd, True)
os.execl(sys.executable, sys.executable, '-c', '''import fcntl, os
if os.fork(): os._exit(os.wait()[1])
try: fcntl.lockf(os.open('db', os.O_RDWR), fcntl.LOCK_EX | fcntl.LOCK_NB)
except BlockingIOError: print('still locked')''')
""",
}

ANSWERED_ALONE = {
    "a new missing name": "lambda n=iter(range(9999)): os.path.exists(f'dir/{next(n)}')",
    "a closed file of the guest's": "write('own') or (lambda: os.stat('own'))",
    "an open one": "lambda fd=os.open('own', 66): (os.fstat(fd), os.stat('own'))",
    "a pipe": "lambda fd=os.pipe()[0]: os.fstat(fd)",
    "a lock": "lambda fd=os.open('own', 66): fcntl.lockf(fd, fcntl.LOCK_EX)",
}

C_COUNTER = r"""
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
int main(void) {
    struct stat status; struct rusage usage; long size = 0;
    for (int i = 0; i < 5000; i++) size += stat("dir/file", &status) ? -1 : status.st_size;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld %ld\n", size, usage.ru_nvcsw);
}"""

GO_COUNTER = """
package main
import ("fmt"; "os"; "runtime"; "sync"; "sync/atomic"; "syscall")
func main() {
    var size int64; var group sync.WaitGroup; var usage syscall.Rusage
    for thread := 0; thread < 50; thread++ {
        group.Add(1)
        go func() {
            defer group.Done()
            for i := 0; i < 100; i++ {
                if status, err := os.Stat("dir/file"); err == nil {
                    atomic.AddInt64(&size, status.Size())
                }
            }
        }()
    }
    runtime.GC()
    group.Wait()
    syscall.Getrusage(0, &usage)
    fmt.Println(size, usage.Nvcsw)
}"""

# Whether its C library was patched before its first call, and whether its last file was waiting.
STARTER = r"""
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
int main(int count, char **paths) {
#ifdef __aarch64__
    const unsigned *call = memmem(access, 32, "\x01\x00\x00\xd4", 4);
    const int jumps = call && call[-1] >> 26 == 5;
#else
    const char *call = memmem(access, 16, "\x0f\x05", 2);
    const int jumps = call && call[-5] == '\xe9';
#endif
    char text[16] = "";
    printf("%d %d ", jumps,
           fcntl(768, F_GETFD) >= 0 || fcntl(769, F_GETFD) >= 0 || fcntl(770, F_GETFD) >= 0);
    for (int i = 0; i < 12; i++) (void)!access("/", F_OK);
    for (int i = 1; i < count; i++) (void)!read(open(paths[i], O_RDONLY), text, sizeof(text) - 1);
    puts(text);
}"""


@pytest.fixture
def project(user_box):
    user_box.write("dir/file", "abc")
    return user_box


def compile_c(box, source, *flags):
    result = box.native("cc", "-D_GNU_SOURCE", *flags, "-xc", "-", "-o", "program", input=source)
    assert result.returncode == 0, result.stderr
    box.expect_project_as_it_is()


@pytest.mark.parametrize("case", AS_ON_LINUX)
def test_it_answers_as_linux_does(project, case):
    command = "python3", "-Suc", PRELUDE + AS_ON_LINUX[case]
    inside = [project.output(*command, options=["--rm", *more]) for more in ([], ["--no-cache"])]
    native = project.native(*command)
    project.expect_project_as_it_is()
    assert native.returncode == 0, native.stderr
    assert inside == [native.stdout] * 2


@pytest.mark.parametrize("case", ANSWERED_ALONE)
def test_it_needs_no_round_trip_for(project, case):
    command = "python3", "-Sc", PRELUDE + f"print(trips({ANSWERED_ALONE[case]}))"
    assert project.output(*command, options=["--rm"]) == "0\n"
    assert project.output(*command, options=["--rm", "--no-cache"]) != "0\n"


def test_a_listing_needs_only_the_open(project):
    command = "python3", "-Sc", PRELUDE + "print(trips(lambda: os.listdir('dir')))"
    assert project.output(*command) == "1\n"


def test_a_name_that_the_host_adds_is_found(project):
    script = PRELUDE + """
print(trips(lambda n=iter(range(9999)): os.path.exists(f'dir/{next(n)}')), flush=True)
while not os.path.exists('dir/new'): pass
print(sorted(os.listdir('dir')))"""
    with project.start("run", "python3", "-Suc", script) as guest:
        assert read_line(guest.stdout) == "0"
        project.write("dir/new")
        project.expect_project_as_it_is()
        assert read_line(guest.stdout) == "['file', 'new']"


def test_two_processes_count_under_a_lock(project):
    script = PRELUDE + """
write('count', '0')
child = os.fork()
fd = os.open('count', os.O_RDWR)
for _ in range(3000):
    fcntl.lockf(fd, fcntl.LOCK_EX)
    os.pwrite(fd, b'%d' % (int(os.pread(fd, 9, 0)) + 1), 0)
    fcntl.lockf(fd, fcntl.LOCK_UN)
if child: print(os.wait()[1], int(os.pread(fd, 9, 0)))"""
    assert project.output("python3", "-Sc", script, options=["--rm"]) == "0 6000\n"


@pytest.mark.parametrize("kind", ["-static", "-static-pie", "go"])
def test_static_and_go_programs_use_it(project, kind):
    if kind != "go":
        compile_c(project, C_COUNTER, kind)
    elif not shutil.which("go"):
        pytest.skip("Go is not installed")
    else:
        project.write("program.go", GO_COUNTER)
        assert project.native("go", "build", "program.go").returncode == 0
        project.expect_project_as_it_is()
    for line in project.output("sh", "-c", "./program; ./program").splitlines():
        size, switches = map(int, line.split())
        assert size == 15000 and switches < 2500


def test_a_program_starts_patched_and_with_its_files_open(project):
    compile_c(project, STARTER)
    script = "for n in $(seq 30); do ./program $PWD/dir/file; done"
    assert "1 1 abc" in project.output("sh", "-c", script).splitlines()
    uncached = project.output("sh", "-c", script, options=["--no-cache"])
    assert set(uncached.splitlines()) == {"0 0 abc"}


def test_a_program_does_not_start_with_an_old_file(project):
    compile_c(project, STARTER)
    script = "while read -r line; do ./program $PWD/dir/file; done"
    with project.start("run", "sh", "-c", script) as guest:
        for number in range(60):
            text = "abc" if number < 30 else str(number)
            if number >= 30:
                project.write("new", text).rename(project.project / "dir/file")
                project.expect_project_as_it_is()
            print(file=guest.stdin, flush=True)
            assert read_line(guest.stdout).split()[2] == text


def test_the_audit_log_is_the_same_without_it(project):
    project.write(".env", "secret")
    for number in range(30):
        project.write(f"dir/{number}")
    script = """for n in $(seq 25); do
        cat dir/* .env ~/.ssh/id_$n ~/.aws/credentials; truncate -c -s 0 dir/missing$n
        grep -rq x .; echo $n >dir/$n
    done 2>/dev/null"""

    def logged(name, *options):
        log = project.root / name
        project.output("sh", "-c", script, options=["--rm", "--audit", log, *options])
        varying = "hash", "time", "pid", "parent", "line"
        return [{key: value for key, value in line.items() if key not in varying}
                for line in read_audit(log)[1:-1]]

    assert logged("with") == logged("without", "--no-cache")


def test_a_faked_root_sees_one_owner_however_it_asks(project):
    script = PRELUDE + """
fd = os.open('dir/file', os.O_RDONLY)
print({os.fstat(fd)[4:6] for _ in range(99)} | {os.stat('dir/file')[4:6]})"""
    assert project.output("python3", "-Sc", script, options=["--root"]) == "{(0, 0)}\n"
