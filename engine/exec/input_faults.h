/*
 * What the functions of sc.logFile find wrong with their input. It joins the diagnostics of the
 * split that the task is reading, and so is counted and cached as a reader's own findings are.
 */
#pragma once

#include "reader/diagnostic.h"

/* Each reason gives one warning. With `is_rejected`, it also counts a record as left out. */
void input_faults_add(const char *reason, bool is_rejected);

/* Adds those since the last call to a split's encoded diagnostics. */
void input_faults_take(struct buffer *diagnostics);
