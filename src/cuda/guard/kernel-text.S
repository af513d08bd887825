/* const char gc_guard_ptx[] */
	.section .rodata
	.globl gc_guard_ptx
	.hidden gc_guard_ptx
	.type gc_guard_ptx, %object
gc_guard_ptx:
	.incbin "cuda/guard/kernel.ptx"
	.byte 0
	.size gc_guard_ptx, . - gc_guard_ptx

	.section .note.GNU-stack, "", %progbits
