"""--core-dir: gdb on the host reads what a crashed guest left."""

import os
import re
import shlex
import signal
import subprocess

import pytest

import images
from faults import wrapped
from harness import USER, one_line
from live import detached

LIBRARY = """
#include <unistd.h>
void wait_in_library(int ready) { write(ready, "", 1); for (;;) pause(); }
void call_from_library(void (*action)(void)) { action(); }
"""

PROGRAM = r"""
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

void wait_in_library(int ready);
void call_from_library(void (*action)(void));

int ready[2], answer = 1, *untouched;
char *heap, *hidden, *closed, *shared;
const char *how;

void *sleeper(void *unused) { wait_in_library(ready[1]); return 0; }
void *spinner(void *unused) { write(ready[1], "", 1); for (;;) continue; }
void *opener(void *unused) { write(ready[1], "", 1); open("/tmp/fifo", O_RDONLY); return 0; }

/* No copy of the word is anywhere else. */
char *page_of(char letter, int flags)
{
    char *page = mmap(0, 4096, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    for (volatile int i = 0; i < 24; i++)
        page[i] = i % 2 ? letter : '#';
    return page;
}

void fail(void)
{
    if (!strcmp(how, "abort"))
        abort();
    *(volatile int *)0 = 1;
}

void leave(int signal) { _exit(7); }
void *crasher(void *unused) { call_from_library(fail); return 0; }

int main(int argc, char **argv)
{
    void *(*threads[])(void *) = {sleeper, spinner, opener};
    pthread_t thread;
    char byte;

    how = argv[1];
    answer = 42;
    heap = strdup("on the heap");
    untouched = mmap(0, 16L << 30, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    untouched[1 << 28] = 5;
    shared = page_of('s', MAP_SHARED);
    madvise(hidden = page_of('h', MAP_PRIVATE), 4096, MADV_DONTDUMP);
    mprotect(closed = page_of('c', MAP_PRIVATE), 4096, PROT_NONE);
    if (!strcmp(how, "undumpable"))
        prctl(PR_SET_DUMPABLE, 0);
    if (!strcmp(how, "handled"))
        signal(SIGSEGV, leave);
    if (!strcmp(how, "removed"))
        unlink(argv[0]);
    if (!strcmp(how, "large"))
        memset(untouched, 1, 24 << 20);
    mkfifo("/tmp/fifo", 0600);
    pipe(ready);
    for (int i = 0; i < 3; i++) {
        pthread_create(&thread, 0, threads[i], 0);
        read(ready[0], &byte, 1);
    }
    if (!strcmp(how, "together"))
        pthread_create(&thread, 0, crasher, 0);
    if (!strcmp(how, "orphans"))
        pthread_create(&thread, 0, crasher, 0), pthread_exit(0);
    call_from_library(fail);
}
"""

BUILD = ("gcc -w -g -shared -fPIC -o libwait.so library.c && "
         "gcc -w -g -pie -fPIE -pthread -o crash crash.c -L. -lwait '-Wl,-rpath,$ORIGIN'")


@pytest.fixture
def cores(box):
    box.write("library.c", LIBRARY)
    box.write("crash.c", PROGRAM)
    box.run_options = ["--rm", "--core-dir", box.root / "cores"]
    return box.root / "cores"


once = pytest.mark.parametrize("identity", [USER], ids=["user"])


def crash(box, how, build=BUILD, **keywords):
    return box.run("sh", "-c", f"{build} && exec ./crash {how}", **keywords)


def debug(result, *commands):
    """Runs the command that cordon's line gives."""
    words = shlex.split(re.search("read its core file with: (.*)", result.stderr)[1])
    more = [word for command in commands for word in ("-ex", command)]
    done = subprocess.run([*words, "-nx", "-batch", *more], capture_output=True, text=True, cwd="/")
    return done.stdout + done.stderr


def stacks(result, known="main fail crasher sleeper spinner opener asker wait_in_library "
                         "call_from_library"):
    """The program's own functions in each thread, starting with the crashed one."""
    text = debug(result, "thread apply all -ascending bt")
    assert "?? ()" not in text, text
    found = [re.findall(r"^#\d+ +(?:0x\w+ in )?(?:__GI_)?(\w+)", thread, re.MULTILINE)
             for thread in re.split(r"^Thread \d+ ", text, flags=re.MULTILINE)[1:]]
    own = [" ".join(name for name in names if name in known.split()) for names in found]
    return [own[0], *sorted(own[1:])]


def assert_right_stacks(result):
    crashed, opener, *rest = stacks(result)
    assert (crashed, opener) == ("fail call_from_library main", "opener")
    assert rest == ["spinner", "wait_in_library sleeper"]


def test_a_program_and_library_that_were_built_inside(box, cores):
    result = crash(box, "fault")
    assert result.returncode == 128 + signal.SIGSEGV
    assert re.search(r"crash \(process \d+\) crashed with SIGSEGV", result.stderr)
    assert_right_stacks(result)
    core, copies = sorted(cores.iterdir())
    assert sorted(os.listdir(copies)) == ["crash", "libwait.so"]
    assert core.stat().st_mode & 0o777 == 0o600 and core.stat().st_size < 4 << 20
    said = debug(result, "p answer", "p heap", "p untouched[1 << 28]", "p untouched[1 << 20]",
                 "p shared", "p $_siginfo.si_code", "p errno")
    values = re.findall(r"^\$\d = (?:0x\w+ )?(.*)", said, re.MULTILINE)
    assert values[:6] == ["42", '"on the heap"', "5", "0", '"' + "#s" * 12 + '"', "1"], said
    assert "Core was generated by `./crash fault'" in said
    content = core.read_bytes()
    assert b"#h" * 12 not in content and b"#c" * 12 not in content
    assert bytes(box.state) not in content


@once
def test_a_program_of_the_hosts_needs_no_copy(box, cores):
    assert box.native("sh", "-c", BUILD).returncode == 0
    result = box.run("./crash", "abort")
    assert result.returncode == 128 + signal.SIGABRT
    assert f"gdb {box.project}/crash " in result.stderr and len(os.listdir(cores)) == 1
    assert_right_stacks(result)


@once
def test_a_library_that_was_rebuilt_inside_is_not_taken_for_the_hosts(box, cores):
    assert box.native("sh", "-c", BUILD).returncode == 0
    rebuild = "gcc -w -g -shared -fPIC -o libwait.so /tmp/pad.c library.c"
    assert_right_stacks(crash(box, "fault", f"seq -f 'void f%g(){{}}' 99 >/tmp/pad.c && {rebuild}"))


@once
@pytest.mark.parametrize("how, build", [
    ("removed", BUILD), ("fault", "gcc -w -g -static -pthread -o crash crash.c library.c")])
def test_other_programs(box, cores, how, build):
    assert_right_stacks(crash(box, how, build))


@once
def test_a_thread_in_an_emulated_call_is_shown_at_that_call(box, cores):
    box.write("crash.c", """
        #include <pthread.h>
        #include <sys/uio.h>
        int ends[2];
        char bytes[1 << 20];
        void asker(void) { for (;;) vmsplice(ends[1], &(struct iovec){bytes, 1 << 20}, 1L, 0); }
        void *sleeper(void *unused) { asker(); }
        int main(void) {
            pthread_t thread;
            pipe(ends);
            pthread_create(&thread, 0, sleeper, 0);
            read(ends[0], bytes, 1);
            abort();
        }""")
    assert stacks(crash(box, "")) == ["main", "asker sleeper"]


@once
@pytest.mark.parametrize("how, expected", [
    ("", ["main", "asker sleeper"]), ("handler", ["fail asker sleeper", "main"])])
def test_a_thread_in_a_substitute_and_a_handler_above_it(box, cores, how, expected):
    # Under strict, the loader makes poll of ppoll. The thread is in there once it sleeps.
    box.write("crash.c", """
        #include <poll.h>
        #include <pthread.h>
        #include <signal.h>
        #include <stdio.h>
        #include <sys/syscall.h>
        volatile int id;
        void fail(int signal) { abort(); }
        void asker(void) { id = gettid(); for (;;) poll(0, 0, -1); }
        void *sleeper(void *unused) { asker(); }
        int main(int count) {
            pthread_t thread;
            char path[64], state = 0;
            signal(SIGUSR1, fail);
            pthread_create(&thread, 0, sleeper, 0);
            while (!id) continue;
            sprintf(path, "/proc/self/task/%d/stat", id);
            while (state != 'S') {
                FILE *file = fopen(path, "r");
                fscanf(file, "%*d %*s %c", &state);
                fclose(file);
            }
            if (count == 1) abort();
            for (syscall(SYS_tgkill, getpid(), id, SIGUSR1);;) continue;
        }""")
    assert box.native("sh", "-c", BUILD).returncode == 0
    found = stacks(box.run("./crash", *how.split(), options=["--syscalls", "strict"]))
    assert found == expected


@once
def test_a_thread_in_the_stub_is_shown_at_its_call(box, cores):
    # The stub's first fault is caught, but not one at a stack that has run out.
    box.write("crash.c", """
        #include <sys/mman.h>
        #include <sys/stat.h>
        #include <unistd.h>
        struct stat status;
        long size;
        void asker(void) { stat("/usr/bin", &status); }
        void fail(void) {
            char here;
            for (int i = 0; i < 2000; i++) asker();
            char *page = (char *)((long)(&here - 2 * size) & -size);
            mprotect(page - size, size, PROT_NONE);
            __builtin_alloca(&here - page - 512);
            asker();
        }
        void grow(void) { volatile char room[1 << 20]; room[0] = 1; }
        int main(void) { size = getpagesize(); grow(); fail(); }""")
    assert stacks(crash(box, "")) == ["asker fail main"]


@once
def test_two_threads_that_crash_leave_one_file(box, cores):
    result = crash(box, "together")
    assert result.returncode == 128 + signal.SIGSEGV and result.stderr.count("crashed") == 1
    assert re.search(r"#0 +fail .*\n#1 .* call_from_library ", debug(result, "bt"))


@once
def test_a_crash_after_the_first_thread_has_ended(box, cores):
    assert " in crasher " in debug(crash(box, "orphans"), "bt")


@once
@pytest.mark.parametrize("how, status", [("undumpable", 128 + signal.SIGSEGV), ("handled", 7)])
def test_no_core_file(box, cores, how, status):
    result = crash(box, how)
    assert (result.returncode, os.listdir(cores)) == (status, []) and "crashed" not in result.stderr


@once
def test_other_signals_leave_none(box, cores):
    box.sh("trap '' QUIT; kill -QUIT $$; sh -c 'kill $$' || sh -c 'kill -9 $$' || :")
    assert os.listdir(cores) == []


@once
def test_a_run_writes_only_so_many(box, cores):
    result = box.run("sh", "-c", "for i in $(seq 20); do sh -c 'kill -ABRT $$' & done; wait")
    assert result.returncode == 0 and len(os.listdir(cores)) == 16
    assert result.stderr.count("with: gdb") == 16 and result.stderr.count("no more core files") == 1


@once
def test_a_small_disk_keeps_room_and_the_stacks(box, cores):
    cores.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "none", cores]).returncode:
        pytest.skip("it takes root to mount a small file system")
    try:
        result = crash(box, "large")
        assert "not all of it fitted" in result.stderr
        assert sum(path.stat().st_size for path in cores.rglob("*")) <= 8 << 20
        assert_right_stacks(result)
    finally:
        subprocess.run(["umount", cores], check=True)


@once
def test_a_guests_name_chooses_no_path(box, cores):
    script = r"""n=$(printf '/tmp/.. \033[2J'); cp /bin/sh "$n"; "$n" -c 'kill -ILL $$' """
    box.run("sh", "-c", script)
    names = sorted(re.sub(r"\d\d+", "N", str(path.relative_to(cores))) for path in cores.rglob("*"))
    assert names == ["core._.___2J.N", "core._.___2J.N.files", "core._.___2J.N.files/_.___2J"]


@once
def test_the_line_reaches_exec(box, cores):
    with detached(box, "--name", "work", "--core-dir", cores):
        result = box.cordon("exec", "work", "--", "sh", "-c", "kill -SEGV $$")
    assert result.returncode == 128 + signal.SIGSEGV
    assert "signal SIGSEGV" in debug(result)


@once
def test_a_directory_that_cannot_be_used(box, cores):
    line = one_line(box.cordon("run", "--core-dir", "crash.c", "--", "true"), 125)
    assert "cannot use --core-dir 'crash.c': Not a directory" in line


@once
def test_a_refused_debugger_hears_of_the_option(box, cores):
    assert "--core-dir" in box.run("strace", "true").stderr


@once
def test_a_program_of_an_images(box, cores):
    result = box.run("sh", "-c", "kill -SEGV $$", options=["--image", images.layout(box).path])
    said = debug(result, "bt", "info sharedlibrary")
    assert re.search(r"#0 .*kill ", said) and re.search(r"Yes .*\.files/libc\.so", said), said


@once
def test_a_guest_that_has_changed_its_user_leaves_one_too(box, cores):
    script = "import os; os.fork() and os.wait() and os.setuid(5); os.abort()"
    result = box.run("python3", "-c", script, options=["--root"])
    assert result.returncode == 128 + signal.SIGABRT and len(os.listdir(cores)) == 2


@once
def test_a_killed_core_writer_is_named(box, cores):
    binary = wrapped(box, "core", "-e inject=brk:signal=KILL")
    result = box.native(binary, "run", *box.run_options, "sh", "-c", "kill -SEGV $$")
    assert "could not be written: cordon-core was killed by signal 9" in result.stderr
    assert not os.listdir(cores)
