/* How the calls in cudart-devices.def get from a program to cudart-devices.c, and from there to its cudart. */
#pragma once

#include "base/compiler.h"

/* None of them has more parameters, and each parameter is a word. */
enum { GC_CUDART_WORDS = 6 };

struct gc_cudart_call {
	const struct gc_cudart *runtime;
	int (*target)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
	unsigned devices; /* a bit for each word that is one */
	uintptr_t words[GC_CUDART_WORDS];
};

struct gc_cudart_service {
	/* Takes the call, and after it as many of the call's own parameters as it needs. */
	void *serve;
	unsigned devices;
};

/* In the order of cudart-devices.def. */
extern const struct gc_cudart_service gc_cudart_services[];

/* Makes the call to the runtime, with the real GPU for each logical device. */
int gc_cudart_forward(const struct gc_cudart_call *call);
/* Starts the runtime and the driver, without making a context. */
int gc_cudart_start(const struct gc_cudart_call *call);
int gc_cudart_version(const struct gc_cudart_call *call);

/* A shared runtime is starting. Tells the user if its calls do not come through here. */
void gc_check_cudart_stand_ins(void);
