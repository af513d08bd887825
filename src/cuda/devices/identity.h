/*
 * A logical device's UUID and PCI address are the real GPU's, with the device's number added to the UUID's first byte
 * and to the bus. A negative number leads back.
 */
#pragma once

#include "base/compiler.h"
#include "cuda/headers.h"

static inline unsigned gc_shift_byte(unsigned byte, int number)
{
	return (byte + number) & 0xff;
}

/* These change text such as "GPU-5c2f..." and "0000:3B:00.0" in place, and leave any other alone. */
void gc_shift_uuid_text(char *text, int number);
void gc_shift_bus_id(char *text, int number);

/* `start` includes the "GPU-". */
bool gc_uuid_starts_with(const CUuuid *real, int number, const char *start);

int gc_logical_attribute(CUdevice_attribute attribute, int real_value, CUdevice device);
