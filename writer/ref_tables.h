/*
 * Where refs are in reftables, an apply adds a table and replaces the list of tables. If the host
 * has changed that list before an interrupted apply is completed, the sandbox's commits would have
 * no names. So the step after the list's holds a rescue table, with refs under refs/cordon/ that
 * fit on top of any stack. Its `fallback` is the list.
 */
#pragma once

#include "writer/transaction.h"

/* Whether the step's file is a table. Such a file is never taken back, since a list may name it. */
bool ref_tables_include(const struct step *step);
bool ref_tables_is_rescue(const struct plan *plan, const struct step *step);

/* Does nothing if the list has arrived. It can be repeated. */
int ref_tables_rescue(struct transaction *transaction, const struct step *step);
