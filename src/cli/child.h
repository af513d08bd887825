#pragma once

#include <signal.h>

/* Runs a program, passing signals on to it. Returns its wait status; if it cannot be started, that of exit 126 or 127.
 */
int gc_child_run(char **argv);
/* Those that it leaves blocked: SIGCHLD, and the ones that it passes on, which include SIGALRM. */
sigset_t gc_child_signals(void);
/* Ends as a child with this wait status did, if a signal killed it. Otherwise returns its exit status. */
int gc_child_mirror(int status);
