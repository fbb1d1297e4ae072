#!/usr/bin/env bash
# CMake with Ninja: a shared library, a test, an install and a rebuild.
set -euo pipefail

cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.20)
project(example C)
find_package(Threads REQUIRED)
add_library(answer SHARED answer.c)
add_executable(app main.c)
target_link_libraries(app answer Threads::Threads)
set_target_properties(app PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS app answer)
enable_testing()
add_test(runs app)
END
echo 'int answer(void) { return 42; }' >answer.c
printf '#include <stdio.h>\nint answer(void);\nint main(void) { printf("%%d\\n", answer()); }\n' >main.c

cmake -G Ninja -B out >&2
ninja -C out >&2
ctest --test-dir out | grep 'tests passed'
ninja -C out
sed -i s/42/43/ answer.c
ninja -C out >&2
cmake --install out --prefix installed >&2
installed/bin/app
