/* The table of all commands, and `cordon --help`. */
#pragma once

/* `argv` holds the words after the program's name. Returns the exit status. */
int command_dispatch(char **argv);
