#include "preload/process.h"

/* The options are read now, before the program can change its environment or its directory. */
__attribute__((constructor)) static void start(void)
{
	gc_process_start();
}
