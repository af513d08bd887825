/* The contexts of the logical devices. */
#pragma once

#include "cuda/devices/numbering.h"

/* Each gives device 0 for what it does not know. */
CUdevice gc_device_of_context(CUcontext context);
CUdevice gc_device_of_stream(CUstream stream);
CUdevice gc_current_device(void);

/* For code that sees one device: its device 0 is the current one. */
CUdevice gc_to_current(CUdevice device);

/* NULL unless it is active. */
CUcontext gc_active_primary(CUdevice device);

void gc_context_made(CUcontext context, CUdevice device);
/* Puts the device's contexts in an array on the heap, and returns how many they are. */
size_t gc_contexts_of(CUdevice device, CUcontext **contexts);
