/* The page's files, as the strings that html.c declares. meson.build lists STYLES and SCRIPTS. */

.macro begin_text name
    .globl \name
    .hidden \name
\name:
.endm

.macro elements tag, files:vararg
    .irp file, \files
        .ascii "<\tag>\n"
        .incbin "\file"
        .ascii "</\tag>\n"
    .endr
.endm

    .section .rodata

begin_text html_page
    .incbin "page/page.html"
    .byte 0

begin_text html_styles
    elements style, STYLES
    .byte 0

begin_text html_scripts
    elements script, SCRIPTS
    .byte 0

begin_text html_licenses
    .incbin "vendor/LICENSES.txt"
    .byte 0

    .section .note.GNU-stack, "", @progbits
