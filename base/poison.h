/* For memory that we hand out ourselves, so that ASan still sees a use of what is not handed out. */
#pragma once

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { UNDER_ASAN = 1 };
#else
#define ASAN_POISON_MEMORY_REGION(at, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(at, size) ((void)0)
enum { UNDER_ASAN = 0 };
#endif
