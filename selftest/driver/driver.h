#pragma once

/* argv[1] is the absolute path of cordon, and the options follow it. Returns the exit status. */
int driver_main(int argc, char **argv);
