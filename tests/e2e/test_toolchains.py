"""Real compilers, interpreters and tools, at their everyday work."""

import os
import shutil

import pytest

import harness

SYSTEM_DIRECTORIES = ("/usr/", "/bin/", "/opt/", "/nix/")
ANSWER = "int answer(void) { return 42; }\n"
MAIN = '#include <stdio.h>\nint answer(void);\nint main(void) { printf("%d\\n", answer()); }\n'


def need(*programs):
    for program in programs:
        path = shutil.which(program, path=harness.SYSTEM_PATH)
        if not path or not os.path.realpath(path).startswith(SYSTEM_DIRECTORIES):
            pytest.skip(f"{program} is not installed in a system directory")


def copy_sources(box, source, *ignored):
    shutil.copytree(source, box.project, dirs_exist_ok=True,
                    ignore=shutil.ignore_patterns(".git", "build", "__pycache__", *ignored))


@pytest.mark.parametrize("mode", ["-pie", "-no-pie", "-static", "-static-pie"])
def test_gcc(box, mode):
    box.write("answer.c", ANSWER)
    box.write("main.c", MAIN)
    assert box.sh(f"gcc -fPIE {mode} -o main main.c answer.c; ./main") == "42\n"


def test_a_library_beside_its_program(box):
    box.write("answer.c", ANSWER)
    box.write("main.c", MAIN)
    script = """
        mkdir -p out/lib
        gcc -shared -fPIC -o out/lib/libanswer.so answer.c
        gcc -o out/main main.c -Lout/lib -lanswer -Wl,-rpath,'$ORIGIN/lib'
        mv out moved; cd /; "$OLDPWD"/moved/main
    """
    assert box.sh(script) == "42\n"


def test_make_rebuilds_only_what_changed(box):
    box.write("Makefile", "all: a.out b.out\n%.out: %.in\n\t@cp $< $@; echo $@\n")
    for age, name in enumerate(("a.in", "b.in", "a.out", "b.out")):
        os.utime(box.write(name), ns=(0, 10**18 + age))
    assert box.sh("make -q; echo edit >>b.in; make -j2; make -q; cat b.out") == "b.out\nedit\n"


def test_the_example(box):
    copy_sources(box, harness.REPOSITORY / "examples/hello")
    assert "1 passed, 0 failed" in box.output("make", "test")


def test_git(box):
    need("git")
    box.write("src/file", "one\n")
    identity = "git config user.name Tester; git config user.email tester@example.invalid"
    made = box.native("sh", "-ec", f"git init -qb main; {identity}; git add .; git commit -qm one")
    assert made.returncode == 0, made.stderr
    script = """
        git status --porcelain
        git checkout -qb topic; git mv src lib; echo two >>lib/file; git commit -qam two
        git checkout -q main; git merge -q topic; git gc -q; git fsck --no-progress
        git clone -q . /tmp/clone; git -C /tmp/clone log --format=%s; cat /tmp/clone/lib/file
    """
    assert box.sh(script) == "two\none\none\ntwo\n"


def test_archives_and_copies_keep_metadata(box):
    box.write("tree/sub/tool", "#!/bin/sh\n", 0o750)
    (box.project / "tree/link").symlink_to("sub/tool")
    script = """
        describe() { (cd $1; find . -printf '%p %y %m %l %T@\\n' | sort); }
        cp -a tree copy; mkdir /tmp/out; tar --format=posix -cz tree | tar -xzp -C /tmp/out
        diff <(describe tree) <(describe copy); diff <(describe tree) <(describe /tmp/out/tree)
        rm -r tree; ls
    """
    assert box.sh(script) == "copy\n"


def test_python(box):
    box.write("package/__init__.py", "def square(n):\n    return n * n\n")
    box.write("main.py", """if 1:
        import asyncio, multiprocessing, os, sqlite3, subprocess, sys, tempfile
        import package
        with multiprocessing.Pool(2) as pool:
            print(sum(pool.map(package.square, range(4))))
        with tempfile.TemporaryDirectory() as scratch, sqlite3.connect(scratch + "/db") as db:
            db.executescript("pragma journal_mode=wal; create table t(n); insert into t values(5)")
            print(*db.execute("select n from t").fetchone())
        print(asyncio.run(asyncio.to_thread(subprocess.call, [sys.executable, "-c", "exit(3)"])))
        print(len(os.listdir("package/__pycache__")))
    """)
    assert box.sh("python3 -m venv --without-pip env; env/bin/python main.py") == "14\n5\n3\n1\n"


def test_perl(box):
    need("perl")
    box.write("file", "old\n")
    assert box.sh("perl -pi -e s/old/new/ file; perl -MPOSIX -e 'print `cat file`'") == "new\n"


def test_ps(box):
    need("ps")
    assert box.sh("ps -o comm= -p $$; true") == "bash\n"


def test_node(box):
    need("node")
    box.write("data", "read")
    box.write("main.js", """
        const { execFileSync } = require("child_process");
        const { Worker } = require("worker_threads");
        require("fs").promises.readFile("data", "utf8").then((data) => {
            console.log(data, String(execFileSync(process.execPath, ["-p", "6 * 7"])).trim());
            new Worker("console.log('worker')", { eval: true });
        });
    """)
    assert box.output("node", "main.js") == "read 42\nworker\n"


def test_java(box):
    need("java", "javac")
    box.write("Main.java", """
        public class Main {
            public static void main(String[] arguments) throws Exception {
                System.out.println(new ProcessBuilder("sh", "-c", "exit 42").start().waitFor());
            }
        }
    """)
    assert box.sh(f"javac -J{harness.JVM_MODE} Main.java; java {harness.JVM_MODE} Main") == "42\n"


def test_rust(box):
    need("rustc")
    box.write("main.rs", 'fn main() { println!("{}", std::env::current_exe().unwrap().display()) }')
    assert box.sh("rustc main.rs; ./main") == f"{box.project}/main\n"


@pytest.mark.slow
def test_cordon_builds_itself(user_box):
    copy_sources(user_box, harness.REPOSITORY)
    script = "make -s -j$(nproc) CFLAGS=-O0; build/cordon --version"
    assert user_box.sh(script, timeout=900) == user_box.cordon("--version").stdout
