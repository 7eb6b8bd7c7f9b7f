/*
 * ASSERT states what the code relies on. The sanitizer and fuzz builds check it. A release compiles
 * the condition but never evaluates it, so it must have no effect.
 */
#pragma once

#ifdef RDDFS_ASSERTIONS
#define ASSERTIONS_ON 1
#else
#define ASSERTIONS_ON 0
#endif

#define ASSERT(condition)                                                                          \
    (ASSERTIONS_ON && !(condition) ? assertion_fail(#condition, __FILE__, __LINE__) : (void)0)

/* Reports where the sanitizers do, so that a test run notices even if it expected a crash. */
_Noreturn void assertion_fail(const char *condition, const char *file, int line);
