/* The documentation's page on syscalls. */
#pragma once

/* Prints it as Markdown. */
void syscall_page_print(void);
