/* The documentation's page on syscalls. */
#pragma once

#include "protocol/syscall.h"

/* Prints it as Markdown. */
void syscall_page_print(const struct syscall_row *table);
