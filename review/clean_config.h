#pragma once

/*
 * Prints a git configuration file without its credentials, or nothing if it has none. Returns an
 * exit status.
 */
int clean_config_print(const char *path);
