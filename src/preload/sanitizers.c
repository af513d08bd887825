/* Defaults that the sanitizers' runtimes look for. The program's own definitions and options take precedence. */
#include "base/compiler.h"

GC_EXPORT const char *gc_asan_options(void) __asm__("__asan_default_options");
GC_EXPORT const char *gc_tsan_suppressions(void) __asm__("__tsan_default_suppressions");

/* gcc's AddressSanitizer otherwise refuses to start behind any preload. */
const char *gc_asan_options(void)
{
	return "verify_asan_link_order=0";
}

/* ThreadSanitizer sees our calls into the C library but not the atomics that order them. */
const char *gc_tsan_suppressions(void)
{
	return "called_from_lib:libgpucheck.so\n";
}
