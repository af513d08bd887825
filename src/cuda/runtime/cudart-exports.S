/*
 * All of gpucheck-devices.so. A program calls cudaGetDevice many times for each launch, so libgpucheck.so does not
 * export such names, and this library is loaded only under DEVICES. Each name jumps to its stand-in there, leaving the
 * arguments and the return address as they are.
 */
	/* Weak, so that a program that has no use for CUDA still starts if it is left with only this preload. */
	.weak gpucheck_cudart_stand_ins

	.text
	.set .Lwrapper, 8 /* the offset of the next entry's, in an array of struct gc_entry */

	.macro export name
	.globl \name
	.type \name, %function
	.balign 16
\name:
	.cfi_startproc
#if defined(__x86_64__)
	endbr64
	mov gpucheck_cudart_stand_ins@GOTPCREL(%rip), %r11
	jmp *.Lwrapper(%r11)
#else
	hint 34 /* bti c */
	adrp x16, :got:gpucheck_cudart_stand_ins
	ldr x16, [x16, :got_lo12:gpucheck_cudart_stand_ins]
	ldr x16, [x16, .Lwrapper]
	br x16
#endif
	.cfi_endproc
	.size \name, . - \name
	.set .Lwrapper, .Lwrapper + 16
	.endm

#define CALL(name, ...) export name
#include "cuda/runtime/cudart-devices.def"

	.section .note.GNU-stack, "", %progbits
