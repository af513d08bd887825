/* PyTorch counts devices with NVML, which it opens with dlopen. NVML ignores CUDA_VISIBLE_DEVICES. */
#pragma once

/* Makes dlsym hand out stand-ins for NVML's functions. */
void gc_show_devices_in_nvml(void);
