/* Adds up what a sandbox uses, and compares that with its limits. */
#pragma once

#include "protocol/meter.h"

/* `at_work` is called again and again while that takes long. */
struct meter_answer judge(const struct meter_question *question, const struct meter_task *tasks,
			  void (*at_work)(void));
