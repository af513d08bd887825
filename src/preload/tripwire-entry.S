/* Each sets its flag and jumps to its target, leaving the arguments and the return address as they are. */
#include "preload/tripwire.h"

	.globl gc_tripwire_code, gc_tripwire_targets, gc_tripwire_flags
	.hidden gc_tripwire_code, gc_tripwire_targets, gc_tripwire_flags

	.bss
	.balign 64
gc_tripwire_targets:
	.zero 8 * GC_TRIPWIRE_COUNT
gc_tripwire_flags:
	.zero GC_TRIPWIRE_COUNT

	.text
	.type gc_tripwire_code, %function
	.balign GC_TRIPWIRE_SIZE
gc_tripwire_code:
	.cfi_startproc
	.set .Lindex, 0
	.rept GC_TRIPWIRE_COUNT
#if defined(__x86_64__)
	endbr64
	movb $1, gc_tripwire_flags + .Lindex(%rip)
	jmp *gc_tripwire_targets + 8 * .Lindex(%rip)
#else
	hint 34 /* bti c */
	adrp x16, gc_tripwire_flags + .Lindex
	mov w17, 1
	strb w17, [x16, :lo12:gc_tripwire_flags + .Lindex]
	adrp x16, gc_tripwire_targets + 8 * .Lindex
	ldr x16, [x16, :lo12:gc_tripwire_targets + 8 * .Lindex]
	br x16
#endif
	.balign GC_TRIPWIRE_SIZE
	.set .Lindex, .Lindex + 1
	.endr
	.cfi_endproc
	.size gc_tripwire_code, . - gc_tripwire_code

	.section .note.GNU-stack, "", %progbits
