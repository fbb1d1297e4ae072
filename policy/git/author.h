/* --with git. */
#pragma once

#include "policy/layout/layout.h"

/* Gives the sandbox an /etc/gitconfig with the operator's name and address. */
int git_author_show(struct layout *layout, struct problem *problem);
