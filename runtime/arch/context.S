/* The stack switches of arch.h. */

.macro function name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

/* Builds a struct context under the return address. */
.macro push_context
    .irp reg, rbp, rbx, r12, r13, r14, r15
    push %\reg
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %\reg, 0
    .endr
.endm

.macro pop_context
    .irp reg, r15, r14, r13, r12, rbx, rbp
    pop %\reg
    .cfi_adjust_cfa_offset -8
    .cfi_restore %\reg
    .endr
.endm

    .text

function arch_switch
    push_context
    mov %rsp, %rax
    /* Off the old stack first: once it is published another thread may run on it, and a signal
     * here would write a frame over that thread's. */
    mov %rsi, %rsp
    mov %rax, (%rdi)
    mov %rdx, %rax
    pop_context
    ret
end arch_switch

function arch_call_with_context
    push_context
    mov %rsp, (%rdi)
    lea 40(%rsp), %rbp
    push %rdi /* alignment */
    .cfi_adjust_cfa_offset 8
    mov %rdx, %rdi
    call *%rsi
    pop %rdi
    .cfi_adjust_cfa_offset -8
    pop_context
    ret
end arch_call_with_context

function arch_stack_base
    .cfi_undefined %rip
    mov %rax, %rdi
    call *%rbx
    ud2
end arch_stack_base

    .section .note.GNU-stack, "", @progbits
