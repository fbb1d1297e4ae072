/*
 * The files that make a guest's resolver ask cordon. The host's own would name servers that cannot
 * be reached, or addresses that no name stands for. The caller frees each text.
 */
#pragma once

char *name_files_resolv_conf(const char *hostname);
char *name_files_hosts(const char *hostname);

/*
 * `original` with a `hosts:` line that needs no daemon of the host's; NULL if it has such a line.
 */
char *name_files_nsswitch_conf(const char *original);
