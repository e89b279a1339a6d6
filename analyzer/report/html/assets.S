/* The page's fixed parts, each as a C string. The Makefile defines D3 and D3_LICENCE. */
.macro text name, files:vararg
    .globl \name
\name:
    .irp file, \files
    .incbin "\file"
    .endr
    .byte 0
.endm

    .section .rodata
    text html_page, analyzer/report/html/page.html
    text html_style, analyzer/report/html/page.css
    text html_scripts, analyzer/report/html/parts.js, analyzer/report/html/timeline.js, analyzer/report/html/flame.js, analyzer/report/html/page.js
    text html_library, D3
    text html_library_licence, D3_LICENCE

    .section .note.GNU-stack, "", %progbits
