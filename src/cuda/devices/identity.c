#include "cuda/devices/identity.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "cuda/devices/numbering.h"

static void shift_hex_byte(char *digits, int number, bool upper_case)
{
	char byte[3] = "";

	if (!number || !isxdigit((unsigned char)digits[0]) || !isxdigit((unsigned char)digits[1]))
		return;
	memcpy(byte, digits, 2);
	snprintf(byte, sizeof(byte), upper_case ? "%02X" : "%02x", gc_shift_byte(strtoul(byte, NULL, 16), number));
	memcpy(digits, byte, 2);
}

void gc_shift_uuid_text(char *text, int number)
{
	if (gc_starts_with(text, "GPU-"))
		shift_hex_byte(text + strlen("GPU-"), number, false);
}

/* The bus is what comes before the last colon. */
void gc_shift_bus_id(char *text, int number)
{
	char *colon = strrchr(text, ':');

	if (colon && colon - text >= 2)
		shift_hex_byte(colon - 2, number, true);
}

bool gc_uuid_starts_with(const CUuuid *real, int number, const char *start)
{
	GC_AUTOFREE char *text = gc_strdup("GPU");

	for (size_t i = 0; i < sizeof(real->bytes); i++) {
		bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;

		gc_append(&text, "%s%02x", starts_group ? "-" : "", gc_shift_byte(real->bytes[i], i ? 0 : number));
	}
	return text && strncasecmp(text, start, strlen(start)) == 0;
}

GC_REPLACE(cuDeviceGetUuid, CUuuid *uuid, CUdevice device)
{
	GC_TRY(next(uuid, device));
	uuid->bytes[0] = (char)gc_shift_byte(uuid->bytes[0], gc_number_of(device));
	return CUDA_SUCCESS;
}

GC_REPLACE(cuDeviceGetPCIBusId, char *text, int size, CUdevice device)
{
	GC_TRY(next(text, size, device));
	gc_shift_bus_id(text, gc_number_of(device));
	return CUDA_SUCCESS;
}

/* The driver knows the several ways to write an address, so each device's is taken back to the real one and asked. */
GC_REPLACE(cuDeviceGetByPCIBusId, CUdevice *device, const char *text)
{
	CUresult result = CUDA_ERROR_INVALID_DEVICE;

	for (CUdevice candidate = 0; candidate < gc_logical_count() && result != CUDA_SUCCESS; candidate++) {
		GC_AUTOFREE char *real = gc_strdup(text);

		if (real)
			gc_shift_bus_id(real, -gc_number_of(candidate));
		if ((result = next(device, real)) == CUDA_SUCCESS)
			*device = candidate;
	}
	return result;
}

int gc_logical_attribute(CUdevice_attribute attribute, int real_value, CUdevice device)
{
	switch (attribute) {
	case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
		return (int)gc_shift_byte(real_value, gc_number_of(device));
	/* These need real peers. */
	case CU_DEVICE_ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH:
	case CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED:
		return 0;
	default:
		return real_value;
	}
}

GC_REPLACE(cuDeviceGetAttribute, int *value, CUdevice_attribute attribute, CUdevice device)
{
	GC_TRY(next(value, attribute, device));
	*value = gc_logical_attribute(attribute, *value, device);
	return CUDA_SUCCESS;
}
