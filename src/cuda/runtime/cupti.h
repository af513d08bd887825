/* A static cudart cannot be interposed, but CUPTI can call back from inside it. */
#pragma once

/* The program holds a static cudart older than 13. Starts watching its launches, or records why it cannot. */
void gc_watch_static_runtime(void);
