/* MESSAGE_TASK: a stage, as its worker gets it. protocol.h has the fields. */
#pragma once

#include "sched/resume.h"

void task_message_write(const struct task *task, unsigned attempt, bool streams, bool may_refuse,
                        const struct resumption *resumption, struct message *message);
