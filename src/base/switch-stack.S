/* void gc_switch_stack(void *argument, void (*work)(void *), void *top) */
	.text
	.globl gc_switch_stack
	.hidden gc_switch_stack
	.type gc_switch_stack, %function
	.balign 16
gc_switch_stack:
	.cfi_startproc
#if defined(__x86_64__)
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	mov %rdx, %rsp
	call *%rsi
	leave
	.cfi_def_cfa %rsp, 8
	ret
#elif defined(__aarch64__)
	stp x29, x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	mov x29, sp
	.cfi_def_cfa_register x29
	mov sp, x2
	blr x1
	mov sp, x29
	ldp x29, x30, [sp], 16
	.cfi_def_cfa sp, 0
	ret
#else
#error "gpucheck supports x86-64 and aarch64"
#endif
	.cfi_endproc
	.size gc_switch_stack, . - gc_switch_stack

	.section .note.GNU-stack, "", %progbits
