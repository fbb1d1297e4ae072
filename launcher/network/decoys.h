/* --decoys: made-up credentials in the guests' home. Each holds one mark, by which egress knows
 * them. */
#pragma once

#include "base/problem.h"
#include "base/text.h"

struct setup;

/* Adds them to the layout, and gives the mark's spellings. */
int decoys_place(struct setup *setup, struct text_list *marks, struct problem *problem);
