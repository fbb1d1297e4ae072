/* Who the operator is. */
#pragma once

#include "base/problem.h"

/* Each is NULL if unknown. The homes are absolute, and may not exist. */
struct account {
	char *name;
	char *home;	   /* $HOME, else the listed one */
	char *listed_home; /* in the user database */
};

#define scoped_account __attribute__((cleanup(account_free))) struct account

void account_find(struct account *out);
void account_free(struct account *account);

/*
 * Gives up root for good, for `user` (a name or a number) and its groups, and makes the environment
 * that user's. Asking to be who one already is does nothing.
 */
int account_become(const char *user, struct problem *problem);
