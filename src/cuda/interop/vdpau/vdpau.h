/* The types that cudaVDPAU.h needs, so that building gpucheck takes no graphics headers. */
#pragma once

typedef unsigned int VdpDevice;
typedef unsigned int VdpOutputSurface;
typedef unsigned int VdpVideoSurface;
typedef int VdpGetProcAddress(VdpDevice device, unsigned int function_id, void **function);
